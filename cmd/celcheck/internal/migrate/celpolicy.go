package migrate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies/object"
)

// additions are the fields that Kyverno's CEL policies add to Kubernetes' own.
type additions struct {
	Autogen struct {
		PodControllers struct {
			Controllers []string `json:"controllers"`
		} `json:"podControllers"`
		// These two have Kyverno do what importing does.
		Validating any `json:"validatingAdmissionPolicy"`
		Mutating   any `json:"mutatingAdmissionPolicy"`
	} `json:"autogen"`
	Evaluation struct {
		Mode             string `json:"mode"`
		Admission        toggle `json:"admission"`
		Background       toggle `json:"background"`
		MutateExisting   toggle `json:"mutateExisting"`
		GenerateExisting toggle `json:"generateExisting"`
		Synchronize      toggle `json:"synchronize"`
		Orphan           toggle `json:"orphanDownstreamOnPolicyDelete"`
	} `json:"evaluation"`
	WebhookConfiguration any `json:"webhookConfiguration"`
}

type toggle struct {
	Enabled *bool `json:"enabled"`
}

func (t toggle) is(value bool) bool { return t.Enabled != nil && *t.Enabled == value }

const (
	backgroundOnly = "it ran only in the background, so its binding only audits"
	ownTimeout     = "its webhook timeout is dropped"
)

// newNames are second names that Kyverno has given its functions.
var newNames = strings.NewReplacer("resource.get(", "resource.Get(", "resource.list(", "resource.List(")

// finishCEL does what all of Kyverno's CEL policies need.
func (in *installation) finishCEL(c *conversion, a *additions) error {
	if mode := a.Evaluation.Mode; mode != "" && mode != "Kubernetes" {
		return placedError{"spec.evaluation.mode", fmt.Sprintf("in evaluation mode %q it is not about admission", mode)}
	}
	if a.WebhookConfiguration != nil {
		c.differs(ownTimeout)
	}
	for _, text := range c.expressions() {
		*text = newNames.Replace(*text)
	}
	t := in.translatorFor(c)
	c.require("kyverno-settings", not(t.isFilteredOut()))
	c.variables = append(t.variables, c.variables...)
	c.variables = slices.Concat(usedVariables(t.variables, c.texts()...), c.variables[len(t.variables):])
	in.applyCELExceptions(c)
	c.guardPlainValues()
	return t.err
}

// translatorFor gives a translator for the requests that a policy's resource rules match.
func (in *installation) translatorFor(c *conversion) *translator {
	t := &translator{installation: in, scope: newRequest, mutating: c.mutating != nil}
	if c.constraints == nil {
		return t
	}
	for _, rule := range c.constraints.ResourceRules {
		operations := slices.DeleteFunc(slices.Clone(allOperations), func(o v1.OperationType) bool {
			return !slices.Contains(rule.Operations, o) && !slices.Contains(rule.Operations, v1.OperationAll)
		})
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				r := ruleResource{group, "*", resource, "*"}
				for _, k := range in.registry.All() {
					if k.Group == group && k.Resource == strings.Split(resource, "/")[0] {
						r.kind = k.Kind
					}
				}
				t.reach = append(t.reach, reach{r, operations})
			}
		}
	}
	t.useReach()
	return t
}

func (in *installation) validatingPolicy(s *source) []*conversion {
	var controllers []string
	convert := func(w workloads) *conversion {
		return in.conversion(s, "", func(c *conversion) error {
			var spec struct {
				v1.ValidatingAdmissionPolicySpec
				additions
				ValidationActions []v1.ValidationAction `json:"validationActions"`
			}
			if err := object.DecodeStrictly(mapStrings(s.Object["spec"], func(text string) string { return inTemplate(text, w.path) }), &spec); err != nil {
				return err
			}
			actions := spec.ValidationActions
			if spec.Evaluation.Admission.is(false) {
				actions, c.differences = []v1.ValidationAction{v1.Audit}, append(c.differences, backgroundOnly)
			} else if len(actions) == 0 {
				actions = []v1.ValidationAction{v1.Deny}
			}
			c.validating, c.bindings, c.name = &spec.ValidatingAdmissionPolicySpec, []binding{{actions: actions}}, c.name+w.suffix
			c.constraints, c.conditions, c.variables, c.failurePolicy, c.paramKind = spec.MatchConstraints, spec.MatchConditions, spec.Variables, spec.FailurePolicy, spec.ParamKind
			if matchesOnlyPods(spec.MatchConstraints) {
				controllers = controllersNamed(spec.Autogen.PodControllers.Controllers)
			}
			if w.kinds != nil {
				resources, _ := resolveKinds(w.selectors(), in.registry)
				operations := c.constraints.ResourceRules[0].Operations
				c.constraints.ResourceRules = mergeRules(each(resources, func(r ruleResource) v1.NamedRuleWithOperations { return r.rule(operations) }))
			}
			return in.finishCEL(c, &spec.additions)
		})
	}
	own := convert(workloads{})
	if own.err == nil && controllers != nil && in.needsCopies(own, s.Object["spec"]) {
		return append([]*conversion{own}, each(workloadsAmong(controllers), convert)...)
	}
	if controllers != nil {
		own.coverControllers(controllers)
	}
	return []*conversion{own}
}

func (in *installation) mutatingPolicy(c *conversion) error {
	var spec struct {
		v1.MutatingAdmissionPolicySpec
		additions
		TargetMatchConstraints any `json:"targetMatchConstraints"`
	}
	switch err := object.DecodeStrictly(c.source.Object["spec"], &spec); {
	case err != nil:
		return err
	case spec.TargetMatchConstraints != nil:
		return placedError{"spec.targetMatchConstraints", "it changes other objects than the request's"}
	case spec.Evaluation.Admission.is(false):
		return errors.New("it changes only stored objects, not requests")
	case spec.Evaluation.MutateExisting.is(true):
		c.differs("stored objects are not changed until they are next written")
	}
	spec.Mutations = joinParents(spec.Mutations)
	c.mutating, c.bindings = &spec.MutatingAdmissionPolicySpec, []binding{{}}
	c.constraints, c.conditions, c.variables, c.failurePolicy, c.paramKind = spec.MatchConstraints, spec.MatchConditions, spec.Variables, spec.FailurePolicy, spec.ParamKind
	if matchesOnlyPods(spec.MatchConstraints) && controllersNamed(spec.Autogen.PodControllers.Controllers) != nil {
		c.differs("it changes Pods as they are created, and not their controllers' templates")
	}
	return in.finishCEL(c, &spec.additions)
}

var (
	patchValue = regexp.MustCompile(`\bvalue\s*:`)
	emptyValue = regexp.MustCompile(`\bvalue\s*:\s*(dyn\(\s*)?(\{\s*\}|\[\s*\])`)
)

// joinParents joins a patch that only adds empty maps or lists with the next one.
// Kubernetes encodes the object after each mutation, which drops them again. Kyverno does not.
func joinParents(mutations []v1.Mutation) (joined []v1.Mutation) {
	for _, m := range mutations {
		if last := len(joined) - 1; last >= 0 && joined[last].JSONPatch != nil && m.JSONPatch != nil {
			before := joined[last].JSONPatch.Expression
			if count := len(emptyValue.FindAllString(before, -1)); count > 0 && count == len(patchValue.FindAllString(before, -1)) {
				joined[last].JSONPatch.Expression = "(\n" + strings.TrimSpace(before) + "\n) + (\n" + strings.TrimSpace(m.JSONPatch.Expression) + "\n)"
				continue
			}
		}
		joined = append(joined, m)
	}
	return joined
}
