package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// template is a ConstraintTemplate.
type template struct {
	source *source
	// cel is the source of its engine K8sNativeValidation, or nil.
	cel        object.Map
	operations []any
	schema     object.Map
}

func (in *installation) addTemplate(s *source) {
	t := &template{source: s, schema: object.Child(s.Object, "spec.crd.spec.validation.openAPIV3Schema")}
	for _, target := range object.Children(s.Object, "spec.targets") {
		t.operations = object.List(target, "operations")
		for _, code := range object.Children(target, "code") {
			if code["engine"] == "K8sNativeValidation" {
				t.cel = object.Child(code, "source")
			}
		}
	}
	if kind := object.Text(s.Object, "spec.crd.spec.names.kind"); in.templates[kind] == nil || in.templates[kind].cel == nil {
		in.templates[kind] = t
	}
}

// libraryPolicies has, for the templates in Gatekeeper's library, the policies in ours that do their job.
var libraryPolicies = map[string]string{
	"K8sAllowedRepos": "allowed-registries", "K8sAllowedReposv2": "allowed-registries", "K8sBlockLoadBalancer": "allowed-service-types",
	"K8sBlockNodePort": "allowed-service-types", "K8sContainerLimits": "require-limits", "K8sContainerRequests": "require-requests",
	"K8sRequiredResources": "require-requests require-limits", "K8sDisallowAnonymous": "no-public-bindings", "K8sDisallowedTags": "no-latest-tag",
	"K8sExternalIPs": "no-external-ips", "K8sHttpsOnly": "require-ingress-tls", "K8sRequiredLabels": "require-labels",
	"K8sRequiredProbes": "require-probes", "K8sUniqueIngressHost": "unique-ingress-hosts",
	"K8sPSPAllowPrivilegeEscalationContainer": "restricted-privilege-escalation", "K8sPSPAppArmor": "baseline-apparmor",
	"K8sPSPCapabilities": "baseline-capabilities", "K8sPSPForbiddenSysctls": "baseline-sysctls", "K8sPSPHostFilesystem": "baseline-host-path",
	"K8sPSPHostNamespace": "baseline-host-namespaces", "K8sPSPHostNetworkingPorts": "baseline-host-ports", "K8sPSPHostProcess": "baseline-host-process",
	"K8sPSPPrivilegedContainer": "baseline-privileged", "K8sPSPProcMount": "baseline-proc-mount", "K8sPSPSeccomp": "restricted-seccomp",
	"K8sPSPReadOnlyRootFilesystem": "read-only-root-filesystem", "K8sPSPSELinuxV2": "baseline-selinux",
	"K8sPSPAllowedUsers": "restricted-run-as-non-root", "K8sPSPVolumeTypes": "restricted-volume-types",
}

func onlyRego(kind string) error {
	if names := libraryPolicies[kind]; names != "" {
		return fmt.Errorf("its template has only Rego: the library has %s for that job", strings.ReplaceAll(names, " ", " and "))
	}
	return errors.New("its template has only Rego")
}

// unusedTemplates reports those that no constraint names, since they make no policy.
func (in *installation) unusedTemplates(sources []*source) (unused []*conversion) {
	for _, kind := range slices.Sorted(maps.Keys(in.templates)) {
		if !slices.ContainsFunc(sources, func(s *source) bool { return s.GetKind() == kind && s.GroupVersionKind().Group == constraintsGroup }) {
			c := &conversion{source: in.templates[kind].source, notes: []string{"no constraint among the inputs uses it, so it makes no policy"}}
			if in.templates[kind].cel == nil {
				c.err = onlyRego(kind)
			}
			unused = append(unused, c)
		}
	}
	return unused
}

type constraintSpec struct {
	Match struct {
		Kinds []struct {
			APIGroups []string `json:"apiGroups"`
			Kinds     []string `json:"kinds"`
		} `json:"kinds"`
		Scope              v1.ScopeType          `json:"scope"`
		Namespaces         []string              `json:"namespaces"`
		ExcludedNamespaces []string              `json:"excludedNamespaces"`
		LabelSelector      *metav1.LabelSelector `json:"labelSelector"`
		NamespaceSelector  *metav1.LabelSelector `json:"namespaceSelector"`
		Name               string                `json:"name"`
		Source             string                `json:"source"`
	} `json:"match"`
	Parameters        any    `json:"parameters"`
	EnforcementAction string `json:"enforcementAction"`
	Scoped            []struct {
		Action string `json:"action"`
		Points []struct {
			Name string `json:"name"`
		} `json:"enforcementPoints"`
	} `json:"scopedEnforcementActions"`
}

// constraint makes a policy of a constraint and its template. The parameters become a variable, so no CRD is needed.
func (in *installation) constraint(c *conversion) error {
	template := in.templates[c.source.GetKind()]
	switch {
	case template == nil:
		return errors.New("its ConstraintTemplate is not among the inputs")
	case template.cel == nil:
		return onlyRego(c.source.GetKind())
	}
	var spec constraintSpec
	var code struct {
		v1.ValidatingAdmissionPolicySpec
		GenerateVAP any `json:"generateVAP"`
	}
	if err := errors.Join(object.DecodeStrictly(c.source.Object["spec"], &spec), object.DecodeStrictly(template.cel, &code)); err != nil {
		return err
	}
	actions, err := spec.actions()
	if err != nil {
		return err
	}
	c.name = slug(len(c.name)+len(c.source.GetKind())+1, c.source.GetKind(), c.name)
	c.validating, c.failurePolicy, c.bindings = &code.ValidatingAdmissionPolicySpec, code.FailurePolicy, []binding{{actions: actions}}
	t := &translator{installation: in, scope: newRequest, place: "spec.match"}
	t.matchConstraint(c, &spec, template)
	c.conditions, c.variables = append(c.conditions, code.MatchConditions...), code.Variables
	subject := atom("object")
	if t.mayBe(v1.Delete) {
		subject = ternary(relate(subject, "!=", atom("null")), subject, atom("oldObject"))
	}
	c.variables = append(usedVariables([]v1.Variable{
		{Name: "anyObject", Expression: subject.text},
		{Name: "params", Expression: format(call("dyn", t.code(constant(withDefaults(spec.Parameters, template.schema)))))},
	}, c.texts()...), c.variables...)
	return t.err
}

// withDefaults fills in parameters as kube-apiserver does from the constraint's CRD.
func withDefaults(content any, schema object.Map) any {
	switch content := content.(type) {
	case []any:
		return append([]any{}, each(content, func(item any) any { return withDefaults(item, object.Child(schema, "items")) })...)
	case map[string]any:
		filled := maps.Clone(content)
		for name, property := range object.Child(schema, "properties") {
			inner, _ := property.(map[string]any)
			if own := withDefaults(content[name], inner); own != nil {
				filled[name] = own
			}
		}
		return filled
	case nil:
		return schema["default"]
	}
	return content
}

func (spec *constraintSpec) actions() (actions []v1.ValidationAction, err error) {
	written := []string{cmp.Or(spec.EnforcementAction, "deny")}
	if spec.EnforcementAction == "scoped" {
		written = []string{"dryrun"}
		for _, scoped := range spec.Scoped {
			for _, point := range scoped.Points {
				if slices.Contains([]string{"*", "validation.gatekeeper.sh", "vap.k8s.io"}, point.Name) {
					written = append(written, scoped.Action)
				}
			}
		}
	}
	for _, pair := range [][2]string{{"deny", "Deny"}, {"warn", "Warn"}, {"dryrun", "Audit"}} {
		if slices.Contains(written, pair[0]) {
			return []v1.ValidationAction{v1.ValidationAction(pair[1])}, nil
		}
	}
	return nil, placedError{"spec.enforcementAction", fmt.Sprintf("Gatekeeper has no action %q", spec.EnforcementAction)}
}

// webhookSubresources are those that Gatekeeper's webhook is sent, by the kind that their requests hold.
var webhookSubresources = map[string][]string{
	"Pod": {"Pod", "Pod/resize"}, "PodExecOptions": nil, "PodAttachOptions": nil, "PodPortForwardOptions": nil, "Eviction": {"Pod/eviction"}, "Binding": {"Binding", "Pod/binding"},
	"Scale": {"Deployment/scale", "ReplicaSet/scale", "StatefulSet/scale", "ReplicationController/scale"},
}

func (t *translator) matchConstraint(c *conversion, spec *constraintSpec, template *template) {
	match, operations := spec.Match, []v1.OperationType{v1.Create, v1.Update}
	if template.operations != nil {
		operations = slices.DeleteFunc(slices.Clone(allOperations), func(o v1.OperationType) bool {
			return !slices.Contains(template.operations, any(string(o))) && !slices.Contains(template.operations, any("*"))
		})
	}
	orAny := func(names []string) []string {
		if len(names) == 0 {
			return []string{"*"}
		}
		return names
	}
	var named filter
	for _, entry := range match.Kinds {
		for _, group := range orAny(entry.APIGroups) {
			for _, kind := range orAny(entry.Kinds) {
				named.Resources.Kinds = append(named.Resources.Kinds, t.selectorsOf(group, kind)...)
			}
		}
	}
	if match.Kinds == nil {
		named.Resources.Kinds = []string{"*"}
	}
	t.included = []filter{named}
	if err := t.takeResources(operations, t.registry); err != nil {
		t.refuse("%v", err)
	}
	if match.Source == "Generated" {
		t.unsupported("a match of expanded objects")
	}
	t.useReach()
	c.constraints = t.constraints()
	c.constraints.NamespaceSelector, c.constraints.ObjectSelector = match.NamespaceSelector, match.LabelSelector
	for i := range c.constraints.ResourceRules {
		if match.Scope != "" {
			c.constraints.ResourceRules[i].Scope = &match.Scope
		}
	}
	// The lists of namespaces say nothing about an object that has none.
	namespace := t.namespaceName()
	inNamespace := and(t.isAny(namespace, match.Namespaces), or(truth(match.ExcludedNamespaces == nil), not(t.isAny(namespace, match.ExcludedNamespaces))))
	hasNone := and(truth(!t.isNamespaced()), t.isAny(namespace, []string{""}))
	c.require("gatekeeper-match", and(t.isIncluded(), or(inNamespace, hasNone), t.isAny(t.objectName(), strings.Fields(match.Name))))
}

// selectorsOf names a kind of a group as Kyverno would. Gatekeeper lists groups and kinds apart, so not every pair exists.
func (t *translator) selectorsOf(group, kind string) (selectors []string) {
	if subresources, isSpecial := webhookSubresources[kind]; isSpecial && (group == "" || group == "*" || kind == "Scale" || kind == "Eviction") {
		return each(subresources, func(selector string) string {
			if strings.HasPrefix(selector, "Pod") {
				return coreGroup + "/v1/" + selector
			}
			return selector
		})
	}
	selector := cmp.Or(group, coreGroup) + "/*/" + kind
	if found := parseKind(selector).resolve(t.registry); kinds.IsClosedGroup(group) && group != "*" && (found == nil || found[0].needsKindTest()) {
		return nil
	}
	return []string{selector}
}
