package migrate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/policies/object"
)

// exception is a PolicyException of Kyverno's. The one for ClusterPolicies and the one for CEL policies have different fields.
type exception struct {
	source *source

	Exceptions []struct {
		PolicyName string   `json:"policyName"`
		RuleNames  []string `json:"ruleNames"`
	} `json:"exceptions"`
	Match       filters             `json:"match"`
	Conditions  any                 `json:"conditions"`
	PodSecurity []securityExclusion `json:"podSecurity"`
	Background  any                 `json:"background"`

	PolicyRefs []struct {
		Name string `json:"name"`
		Kind string `json:"kind"`
	} `json:"policyRefs"`
	MatchConditions []v1.MatchCondition `json:"matchConditions"`
	Images          []string            `json:"images"`
	AllowedValues   []string            `json:"allowedValues"`
	ReportResult    any                 `json:"reportResult"`
}

// exceptionSpec is that of celgate's PolicyException.
type exceptionSpec struct {
	PolicyNames     []string            `json:"policyNames"`
	MatchConditions []v1.MatchCondition `json:"matchConditions"`
	Reason          string              `json:"reason"`
}

func (in *installation) addException(s *source) error {
	e := &exception{source: s}
	if err := object.DecodeStrictly(s.Object["spec"], e); err != nil {
		return fmt.Errorf("what it excuses will be enforced: %w", err)
	}
	in.exceptions = append(in.exceptions, e)
	return nil
}

// ruleNames gives the patterns by which it names the rules of a policy.
func (e *exception) ruleNames(s *source) (names []string) {
	for _, named := range e.Exceptions {
		if s.GroupVersionKind().Group == kyvernoGroup && named.PolicyName == strings.TrimPrefix(s.namespace()+"/"+s.GetName(), "/") {
			names = append(names, named.RuleNames...)
		}
	}
	for _, named := range e.PolicyRefs {
		if named.Name == s.GetName() && named.Kind == s.GetKind() {
			names = append(names, "*")
		}
	}
	return names
}

func (e *exception) names(s *source) bool { return e.ruleNames(s) != nil }

// exceptionsOf gives those that name a rule.
func (in *installation) exceptionsOf(c *conversion) []*exception {
	return slices.DeleteFunc(slices.Clone(in.exceptions), func(e *exception) bool {
		return !slices.ContainsFunc(e.ruleNames(c.source), func(pattern string) bool { return matchesWildcard(pattern, c.autogen+c.rule) })
	})
}

// excuses holds for the requests that an exception covers. Kyverno does not read an exception's operations.
func (t *translator) excuses(e *exception) expr {
	place, failed := t.place, t.err != nil
	list := each(e.Match.list(), func(f filter) filter {
		f.Resources.Operations = nil
		return f
	})
	holds := and(t.passesFilters(list, e.Match.needsAll()), t.conditions("", e.Conditions).yes)
	if t.err != nil && !failed {
		t.err = placedError{place, fmt.Sprintf("its exception %q cannot be translated: %v", e.source.GetName(), t.err)}
	}
	return holds
}

func (t *translator) applyExceptions(c *conversion, r *rule) {
	t.scope = newRequest
	t.loadContext(r.Context)
	for _, e := range t.exceptionsOf(c) {
		if e.PodSecurity != nil && r.Validate != nil && r.Validate.PodSecurity != nil {
			continue // It is among the rule's exclusions.
		}
		if holds := t.excuses(e); !holds.isFalse() {
			t.excuse(c, e, holds, &conversion{variables: t.variables})
		}
	}
}

// excuse notes an exception for later. One that celgate's own kind cannot express becomes a matchCondition of the policy.
func (in *installation) excuse(c *conversion, e *exception, holds expr, withVariables *conversion) {
	text := withVariables.inlined(format(holds))
	if in.Native || holds.isTrue() || mentions(text, "namespaceObject", "params") || extendedCEL.MatchString(text) {
		c.require(slug(validation.LabelValueMaxLength, "except-"+e.source.GetName()), not(holds))
		c.notes = append(c.notes, fmt.Sprintf("the exception %q is now one of its conditions", e.source.GetName()))
		return
	}
	c.excuses[e] = text
}

// applyCELExceptions also defines what a policy reads as exceptions.allowedImages and exceptions.allowedValues.
func (in *installation) applyCELExceptions(c *conversion) {
	images, values := []expr{listOf()}, []expr{listOf()}
	for _, e := range in.exceptionsOf(c) {
		holds := and(each(e.MatchConditions, func(m v1.MatchCondition) expr { return handwritten(m.Expression) })...)
		if e.Images == nil && e.AllowedValues == nil {
			in.excuse(c, e, holds, c)
			continue
		}
		images = append(images, ternary(holds, listOf(each(e.Images, quote)...), listOf()))
		values = append(values, ternary(holds, listOf(each(e.AllowedValues, quote)...), listOf()))
	}
	for _, list := range []v1.Variable{{Name: "allowedValues", Expression: sum(values...).text}, {Name: "allowedImages", Expression: sum(images...).text}} {
		if strings.Contains(strings.Join(c.texts(), " "), "exceptions."+list.Name) {
			for _, text := range c.expressions() {
				*text = strings.ReplaceAll(*text, "exceptions."+list.Name, "variables.exception_"+list.Name)
			}
			c.variables = slices.Insert(c.variables, 0, v1.Variable{Name: "exception_" + list.Name, Expression: list.Expression})
		}
	}
}

// convertExceptions makes a PolicyException for each condition under which one of Kyverno's excuses some policies.
func (in *installation) convertExceptions(converted []*conversion) (all []*conversion) {
	for _, e := range in.exceptions {
		var own []*conversion
		for _, policy := range converted {
			text, isExcused := policy.excuses[e]
			if !isExcused || policy.err != nil || policy.text == "" {
				continue
			}
			i := slices.IndexFunc(own, func(c *conversion) bool { return c.conditions[0].Expression == text })
			if i < 0 {
				name := slug(validation.DNS1123SubdomainMaxLength-len(clusterScopedSuffix), e.source.GetNamespace(), e.source.GetName())
				if own != nil {
					name += fmt.Sprint("-", len(own)+1)
				}
				reason := "Imported from Kyverno's PolicyException " + strings.TrimPrefix(e.source.GetNamespace()+"/"+e.source.GetName(), "/")
				i, own = len(own), append(own, &conversion{
					source: e.source, name: name, exception: &exceptionSpec{Reason: reason}, conditions: []v1.MatchCondition{{Name: "kyverno-match", Expression: text}},
				})
			}
			own[i].exception.PolicyNames = append(own[i].exception.PolicyNames, policy.name)
		}
		if !slices.ContainsFunc(converted, func(c *conversion) bool { return e.names(c.source) }) {
			own = append(own, &conversion{source: e.source, err: errors.New("it names no policy that is among the inputs")})
		}
		all = append(all, own...)
	}
	return all
}
