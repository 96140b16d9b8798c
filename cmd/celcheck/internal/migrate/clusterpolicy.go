package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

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
		AllowExistingViolations any        `json:"allowExistingViolations"` // Kyverno does not apply it to CEL rules.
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
	err := object.DecodeStrictly(im.source.Object["spec"], &spec)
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
	if !object.Has(content, "validate.cel") {
		return errors.New("it has no validate.cel")
	}
	var r celRule
	if err := object.DecodeStrictly(content, &r); err != nil {
		return err
	}
	if r.Preconditions != nil {
		return errors.New("its preconditions are JMESPath: rewrite them as celPreconditions")
	}
	constraints, conditions, clusterScoped, err := translateMatch(r.Match, r.Exclude, im.registry)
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
	if slices.ContainsFunc(constraints.ResourceRules, takesDeletions) && !slices.ContainsFunc(r.Match.list(), filter.namesOperations) {
		c.notes = append(c.notes, "it names no operations, so as in Kyverno it also judges a DELETE, where `object` is null")
	}
	if err := c.bindRule(spec, &r); err != nil {
		return err
	}
	c.bindClusterScoped(clusterScoped, im.registry)
	return nil
}

func (spec *clusterPolicySpec) allowsAutogen() bool {
	for _, content := range spec.Rules {
		var match, exclude filters
		_, _ = object.DecodeStrictly(content["match"], &match), object.DecodeStrictly(content["exclude"], &exclude) // That rule reports its own faults.
		if object.Has(content, "mutate.patchesJson6902") || content["generate"] != nil || slices.ContainsFunc(slices.Concat(match.list(), exclude.list()), filter.blocksAutogen) {
			return false
		}
	}
	return true
}

func takesDeletions(rule v1.NamedRuleWithOperations) bool {
	return slices.Contains(rule.Operations, v1.Delete)
}

func (f filter) namesOperations() bool { return len(f.Resources.Operations) > 0 }
