package kyverno

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/celgate/celgate/policies"
)

// clusterPolicySpec is the spec of a ClusterPolicy or a Policy.
type clusterPolicySpec struct {
	Rules                []map[string]any      `json:"rules"`
	ApplyRules           string                `json:"applyRules"`
	Admission            *bool                 `json:"admission"`
	EmitWarning          bool                  `json:"emitWarning"`
	FailurePolicy        *v1.FailurePolicyType `json:"failurePolicy"`
	Action               string                `json:"validationFailureAction"`
	Overrides            []override            `json:"validationFailureActionOverrides"`
	TimeoutSeconds       int                   `json:"webhookTimeoutSeconds"`
	WebhookConfiguration struct {
		FailurePolicy   *v1.FailurePolicyType `json:"failurePolicy"`
		TimeoutSeconds  int                   `json:"timeoutSeconds"`
		MatchConditions []v1.MatchCondition   `json:"matchConditions"`
	} `json:"webhookConfiguration"`

	// These do not bear on what a CEL rule answers.
	Background                     any `json:"background"`
	SchemaValidation               any `json:"schemaValidation"`
	GenerateExisting               any `json:"generateExisting"`
	GenerateExistingOnPolicyUpdate any `json:"generateExistingOnPolicyUpdate"`
	MutateExistingOnPolicyUpdate   any `json:"mutateExistingOnPolicyUpdate"`
	UseServerSideApply             any `json:"useServerSideApply"`
}

type celRule struct {
	Name             string              `json:"name"`
	Match            filters             `json:"match"`
	Exclude          filters             `json:"exclude"`
	CELPreconditions []v1.MatchCondition `json:"celPreconditions"`
	Preconditions    any                 `json:"preconditions"`
	Context          []any               `json:"context"`
	Validate         struct {
		Message                 string     `json:"message"`
		Action                  string     `json:"failureAction"`
		Overrides               []override `json:"failureActionOverrides"`
		AllowExistingViolations *bool      `json:"allowExistingViolations"`
		CEL                     struct {
			Expressions      []v1.Validation      `json:"expressions"`
			Variables        []v1.Variable        `json:"variables"`
			AuditAnnotations []v1.AuditAnnotation `json:"auditAnnotations"`
			ParamKind        *v1.ParamKind        `json:"paramKind"`
			ParamRef         *v1.ParamRef         `json:"paramRef"`
			Generate         any                  `json:"generate"`
		} `json:"cel"`
	} `json:"validate"`

	// These do not bear on what the rule answers.
	SkipBackgroundRequests any `json:"skipBackgroundRequests"`
	ReportProperties       any `json:"reportProperties"`
}

type override struct {
	Action            string                `json:"action"`
	Namespaces        []string              `json:"namespaces"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
}

// clusterPolicy makes a policy of each CEL rule.
func (im *importer) clusterPolicy() {
	var spec clusterPolicySpec
	err := decode(im.source.Object["spec"], &spec)
	if spec.ApplyRules == "One" && len(spec.Rules) > 1 {
		err = errors.New("with applyRules: One a rule depends on those before it, but policies are independent")
	} else if err == nil && len(spec.Rules) == 0 {
		err = errors.New("it has no rules")
	}
	if err != nil {
		im.leaveOut("", err)
		return
	}
	for i, content := range spec.Rules {
		name, _ := content["name"].(string)
		im.emit(cmp.Or(name, fmt.Sprint(i)), func(c *conversion) error { return im.rule(c, &spec, content) })
	}
}

func (im *importer) rule(c *conversion, spec *clusterPolicySpec, content map[string]any) error {
	if _, found, _ := unstructured.NestedFieldNoCopy(content, "validate", "cel"); !found {
		return errors.New("it has no validate.cel")
	}
	var r celRule
	if err := decode(content, &r); err != nil {
		return err
	}
	if r.Preconditions != nil {
		return errors.New("its preconditions are JMESPath: rewrite them as celPreconditions")
	}
	constraints, conditions, err := translateMatch(r.Match, r.Exclude, im.registry)
	if err != nil {
		return err
	}
	cel := r.Validate.CEL
	for i := range cel.Expressions {
		cel.Expressions[i].Message = cmp.Or(cel.Expressions[i].Message, r.Validate.Message)
	}
	c.validating = &v1.ValidatingAdmissionPolicySpec{
		MatchConstraints: constraints,
		MatchConditions:  slices.Concat(conditions, spec.WebhookConfiguration.MatchConditions, r.CELPreconditions),
		FailurePolicy:    cmp.Or(spec.WebhookConfiguration.FailurePolicy, spec.FailurePolicy),
		ParamKind:        cel.ParamKind, Variables: cel.Variables, Validations: cel.Expressions, AuditAnnotations: cel.AuditAnnotations,
	}
	if len(r.Context) > 0 {
		c.differences = append(c.differences, "its context, which CEL cannot read, is no longer fetched")
	}
	if spec.TimeoutSeconds+spec.WebhookConfiguration.TimeoutSeconds > 0 {
		c.differences = append(c.differences, ownTimeout)
	}
	if slices.ContainsFunc(r.Match.list(), filter.namesPods) && spec.allowsAutogen() {
		var controllers []string
		if list := im.source.GetAnnotations()[autogenAnnotation]; list != "" {
			controllers = strings.Split(list, ",")
		}
		c.coverControllers(controllers)
		if !turnedOff(controllers) && slices.ContainsFunc(slices.Concat(r.Match.list(), r.Exclude.list()), func(f filter) bool { return f.Subjects != nil }) {
			c.differences = append(c.differences, "a Pod template is judged as its controller's request, so subjects do not select who wrote the workload")
		}
	}
	return c.bindRule(spec, &r)
}

func (spec *clusterPolicySpec) allowsAutogen() bool {
	for _, content := range spec.Rules {
		var match, exclude filters
		_, _ = decode(content["match"], &match), decode(content["exclude"], &exclude) // that rule reports its own faults
		_, patches, _ := unstructured.NestedFieldNoCopy(content, "mutate", "patchesJson6902")
		if patches || content["generate"] != nil || slices.ContainsFunc(slices.Concat(match.list(), exclude.list()), filter.blocksAutogen) {
			return false
		}
	}
	return true
}

// bindRule makes a binding for each override of the action, and one for all other namespaces.
func (c *conversion) bindRule(spec *clusterPolicySpec, r *celRule) error {
	action, overrides := cmp.Or(r.Validate.Action, spec.Action), r.Validate.Overrides
	if overrides == nil {
		overrides = spec.Overrides
	}
	if spec.Admission != nil && !*spec.Admission {
		action, overrides, c.differences = "Audit", nil, append(c.differences, backgroundOnly)
	}
	paramRef := r.Validate.CEL.ParamRef
	if paramRef != nil && paramRef.ParameterNotFoundAction == nil {
		paramRef.ParameterNotFoundAction = new(v1.DenyAction)
	}
	c.bindings = []binding{{actions: spec.actions(action), paramRef: paramRef}}
	var overridden []string
	for _, o := range overrides {
		if o.NamespaceSelector != nil || slices.ContainsFunc(o.Namespaces, hasWildcard) {
			return errors.New("it overrides its action by a wildcard or a selector: name the namespaces, or write a binding for each action")
		}
		// The first override that names a namespace decides.
		if own := slices.DeleteFunc(slices.Clone(o.Namespaces), func(name string) bool { return slices.Contains(overridden, name) }); len(own) > 0 {
			overridden = append(overridden, own...)
			c.bindings = append(c.bindings, binding{[]metav1.LabelSelectorRequirement{namespacesNamed(metav1.LabelSelectorOpIn, own...)}, spec.actions(o.Action), paramRef})
			c.bindings[0].namespaces = []metav1.LabelSelectorRequirement{namespacesNamed(metav1.LabelSelectorOpNotIn, overridden...)}
		}
	}
	denies := slices.ContainsFunc(c.bindings, func(b binding) bool { return b.actions[0] == v1.Deny })
	if allow := r.Validate.AllowExistingViolations; denies && (allow == nil || *allow) {
		c.annotations = append(c.annotations, policies.AllowExistingViolationsAnnotation)
	}
	return nil
}

func (spec *clusterPolicySpec) actions(action string) []v1.ValidationAction {
	switch {
	case strings.EqualFold(action, "Enforce"):
		return []v1.ValidationAction{v1.Deny}
	case action != "" && !strings.EqualFold(action, "Audit"):
		return []v1.ValidationAction{v1.ValidationAction(action)} // for loading to refuse
	case spec.EmitWarning:
		return []v1.ValidationAction{v1.Audit, v1.Warn}
	}
	return []v1.ValidationAction{v1.Audit}
}
