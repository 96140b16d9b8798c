package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies/object"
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
	GenerateExisting               bool `json:"generateExisting"`
	GenerateExistingOnPolicyUpdate bool `json:"generateExistingOnPolicyUpdate"`

	// These do not bear on what a rule answers.
	Background                   any `json:"background"`
	SchemaValidation             any `json:"schemaValidation"`
	MutateExistingOnPolicyUpdate any `json:"mutateExistingOnPolicyUpdate"`
	UseServerSideApply           any `json:"useServerSideApply"`
}

type rule struct {
	Name             string              `json:"name"`
	Match            filters             `json:"match"`
	Exclude          filters             `json:"exclude"`
	CELPreconditions []v1.MatchCondition `json:"celPreconditions"`
	Preconditions    any                 `json:"preconditions"`
	Context          []contextEntry      `json:"context"`
	Validate         *struct {
		check
		Message                 string       `json:"message"`
		Action                  string       `json:"failureAction"`
		Overrides               []override   `json:"failureActionOverrides"`
		AllowExistingViolations *bool        `json:"allowExistingViolations"`
		PodSecurity             *podSecurity `json:"podSecurity"`
		CEL                     *struct {
			Expressions      []v1.Validation      `json:"expressions"`
			Variables        []v1.Variable        `json:"variables"`
			AuditAnnotations []v1.AuditAnnotation `json:"auditAnnotations"`
			ParamKind        *v1.ParamKind        `json:"paramKind"`
			ParamRef         *v1.ParamRef         `json:"paramRef"`
			Generate         any                  `json:"generate"`
		} `json:"cel"`
	} `json:"validate"`
	Mutate *struct {
		change
		MutateExistingOnPolicyUpdate any `json:"mutateExistingOnPolicyUpdate"`
	} `json:"mutate"`
	Generate *generateRule `json:"generate"`

	// These do not bear on what the rule answers.
	SkipBackgroundRequests any `json:"skipBackgroundRequests"`
	ReportProperties       any `json:"reportProperties"`
}

type override struct {
	Action            string                `json:"action"`
	Namespaces        []string              `json:"namespaces"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
}

// untranslatable are the fields of a rule that stay out.
var untranslatable = [][2]string{
	{"verifyImages", "it verifies image signatures, and CEL has no network"},
	{"validate.manifests", "it verifies the signatures of manifests, which CEL cannot do"},
	{"validate.assert", "an assertion tree has no exact translation"},
	{"imageExtractors", "imageExtractors has no exact translation"},
	{"mutate.targets", "it changes other objects than the request's"},
}

// clusterPolicy makes a policy of each rule, and of each copy of it for workloads.
func (in *installation) clusterPolicy(s *source) (conversions []*conversion) {
	var spec clusterPolicySpec
	err := object.DecodeStrictly(s.Object["spec"], &spec)
	if spec.ApplyRules == "One" && len(spec.Rules) > 1 {
		err = placedError{"spec.applyRules", "under applyRules One a rule depends on those before it, but policies are independent"}
	} else if err == nil && len(spec.Rules) == 0 {
		err = errors.New("it has no rules")
	}
	if err != nil {
		return []*conversion{{source: s, err: err}}
	}
	mutations := len(slices.DeleteFunc(slices.Clone(spec.Rules), func(content map[string]any) bool { return content["mutate"] == nil }))
	for i, content := range spec.Rules {
		name := cmp.Or(object.Text(content, "name"), fmt.Sprint(i))
		convert := func(w workloads, content map[string]any) *conversion {
			return in.conversion(s, name, func(c *conversion) error {
				if content["mutate"] != nil && mutations > 1 {
					// Mutations run in the order of their names.
					c.name = slug(len(c.name)+len("-00"), s.namespace(), s.GetName(), fmt.Sprintf("%02d-%s", i+1, name))
				}
				c.autogen, c.name = w.prefix, c.name+w.suffix
				return in.rule(c, &spec, i, content)
			})
		}
		own := convert(workloads{}, content)
		conversions = append(conversions, own)
		controllers := spec.autogenControllers(s, content)
		if own.err != nil || controllers == nil {
			continue
		}
		if own.validating != nil && !in.needsCopies(own, content) {
			own.coverControllers(controllers)
			continue
		}
		for _, w := range workloadsAmong(controllers) {
			conversions = append(conversions, convert(w, w.copyRule(content)))
		}
	}
	return conversions
}
