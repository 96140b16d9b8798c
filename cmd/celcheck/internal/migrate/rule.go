package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

func (in *installation) rule(c *conversion, spec *clusterPolicySpec, index int, content map[string]any) error {
	place := fmt.Sprintf("spec.rules[%d]", index)
	for _, field := range untranslatable {
		if object.Has(content, field[0]) {
			return placedError{place + "." + field[0], field[1]}
		}
	}
	var r rule
	if err := object.DecodeStrictly(content, &r); err != nil {
		return misread(place, err)
	}
	t := &translator{installation: in, place: place, namespace: c.source.namespace(), scope: newRequest}
	c.failurePolicy = cmp.Or(spec.WebhookConfiguration.FailurePolicy, spec.FailurePolicy)
	var err error
	switch {
	case r.Validate != nil && r.Mutate == nil && r.Generate == nil:
		c.validating = &v1.ValidatingAdmissionPolicySpec{}
		t.mayUseParams = r.Validate.CEL == nil
		t.readMatch(&r, allOperations) // Kyverno's docs name only CREATE and UPDATE.
		err = c.bindRule(spec, &r)
	case r.Mutate != nil && r.Validate == nil && r.Generate == nil:
		c.mutating, c.bindings = &v1.MutatingAdmissionPolicySpec{}, []binding{{}}
		t.mutating, t.mayUseParams = true, true
		t.readMatch(&r, []v1.OperationType{v1.Create, v1.Update})
	case r.Generate != nil && r.Validate == nil && r.Mutate == nil:
		t.mixedLiterals = true
		t.readMatch(&r, []v1.OperationType{v1.Create})
	default:
		err = errors.New("it must have one of validate, mutate and generate")
	}
	if spec.Admission != nil && !*spec.Admission && c.mutating != nil {
		err = errors.New("it changes only stored objects, not requests")
	}
	if err != nil {
		return placedError{place, err.Error()}
	}
	if t.err == nil {
		t.translateRule(c, spec, &r)
	}
	return t.err
}

// wrongType is how Go's decoder says that a field has the wrong type.
var wrongType = regexp.MustCompile(`cannot unmarshal (\w+) into Go struct field \w*\.(\S+)`)

func misread(place string, err error) error {
	if found := wrongType.FindStringSubmatch(err.Error()); found != nil {
		return placedError{place + "." + found[2], fmt.Sprintf("the field %q cannot be of the type %s", found[2], found[1])}
	}
	return placedError{place, err.Error()}
}

func (t *translator) translateRule(c *conversion, spec *clusterPolicySpec, r *rule) {
	t.dropIdleOperations(r)
	t.narrowReach(r)
	t.scope = newRequest
	c.require("kyverno-match", t.isIncluded())
	c.require("kyverno-exclude", not(t.isExcluded()))
	c.require("kyverno-settings", not(t.isFilteredOut()))
	c.conditions = append(c.conditions, spec.WebhookConfiguration.MatchConditions...)
	var own []v1.Variable
	switch {
	case r.Generate != nil:
		t.generateRule(c, r, spec.GenerateExisting || spec.GenerateExistingOnPolicyUpdate)
	case r.Mutate != nil:
		t.mutateRule(c, r)
	case r.Validate.CEL != nil:
		own = t.celRule(c, r)
	case r.Validate.PodSecurity != nil:
		t.podSecurityRule(c, r)
	default:
		t.validateRule(c, r)
	}
	t.applyExceptions(c, r)
	c.constraints, c.differences = t.constraints(), append(c.differences, t.differences...)
	c.variables = nil
	c.variables = append(usedVariables(t.variables, c.texts()...), own...)
	if t.paramRef != nil && slices.ContainsFunc(c.texts(), func(text string) bool { return mentions(text, "params") }) {
		c.useParams(&v1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}, t.paramRef)
	}
	if spec.TimeoutSeconds+spec.WebhookConfiguration.TimeoutSeconds > 0 {
		c.differs(ownTimeout)
	}
	if t.mayBe(v1.Delete) && !slices.ContainsFunc(r.Match.list(), filter.namesOperations) && r.Preconditions == nil {
		c.notes = append(c.notes, "it names no operations, so as in Kyverno it also judges a DELETE")
	}
	if r.Generate == nil {
		c.bindClusterScoped(t.clusterScoped, t.registry)
	}
}

// narrowReach drops the requests that Kyverno sends to a rule in vain.
func (t *translator) narrowReach(r *rule) {
	t.keepOperations(func(resource ruleResource, operation v1.OperationType) bool {
		switch {
		case r.Generate != nil:
			return resource.subresource() == ""
		case r.Mutate != nil && resource.resource == ephemeralContainers:
			// That request keeps no change to any other field.
			return !slices.ContainsFunc(r.Match.list(), filter.namesPods) || contains(r.Mutate, "ephemeralContainers")
		}
		return operation != v1.Delete || r.Validate.PodSecurity == nil
	})
}

// celRule takes over a rule with validate.cel, and gives its variables. Kyverno allows it no existing violations.
func (t *translator) celRule(c *conversion, r *rule) []v1.Variable {
	cel := r.Validate.CEL
	t.requirePreconditions(c, r)
	for i := range cel.Expressions {
		cel.Expressions[i].Message = cmp.Or(cel.Expressions[i].Message, r.Validate.Message)
	}
	c.conditions, c.variables = append(c.conditions, r.CELPreconditions...), cel.Variables
	c.validating.Validations, c.validating.AuditAnnotations = cel.Expressions, cel.AuditAnnotations
	if cel.ParamRef != nil {
		cel.ParamRef.ParameterNotFoundAction = cmp.Or(cel.ParamRef.ParameterNotFoundAction, new(v1.DenyAction))
	}
	c.useParams(cel.ParamKind, cel.ParamRef)
	c.guardPlainValues()
	return c.variables
}

// requirePreconditions makes a matchCondition of them.
func (t *translator) requirePreconditions(c *conversion, r *rule) {
	applies, _ := t.judge(r, t.operations, newRequest)
	if !applies.neverFails() && !c.ignoresErrors() {
		valid := or(applies.yes, applies.no)
		applies.yes = ternary(valid, assume(applies.yes, valid), refusal)
	}
	c.require("preconditions", applies.yes)
}

// allowExisting sets the annotation for a rule that reads nothing but the object.
func (t *translator) allowExisting(c *conversion, r *rule) {
	switch {
	case !t.allowsExisting(r):
	case !t.Native:
		c.turnOn(policies.AllowExistingViolationsAnnotation)
	case c.denies():
		c.differs("kube-apiserver also denies the update of an object that already breaks it")
	}
}
