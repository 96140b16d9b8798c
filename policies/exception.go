package policies

import (
	"slices"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Exception is a PolicyException. It is immutable.
type Exception struct {
	Name, Reason string
	// PolicyNames are of either phase.
	PolicyNames []string
	Match       *admissionregistrationv1.MatchResources // It is nil when only Conditions narrow the exception.
	Conditions  []Condition
	// Containers, unless nil, are the only ones that are excused.
	Containers *Containers
	Expires    time.Time // The zero time means never.
}

// Expired reports whether the exception no longer excuses anything.
func (e *Exception) Expired(now time.Time) bool { return !e.Expires.IsZero() && !now.Before(e.Expires) }

type exceptionDocument struct {
	ownDocument
	Spec struct {
		PolicyNames     []string                                 `json:"policyNames"`
		MatchResources  *admissionregistrationv1.MatchResources  `json:"matchResources"`
		MatchConditions []admissionregistrationv1.MatchCondition `json:"matchConditions"`
		Containers      *Containers                              `json:"containers"`
		Reason          string                                   `json:"reason"`
		Expires         *string                                  `json:"expires"`
	} `json:"spec"`
}

// ownDocument is what celgate's own kinds share.
type ownDocument struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
}

func (v *validator) exception(document *exceptionDocument) *Exception {
	spec := document.Spec
	defaultMatch(spec.MatchResources)
	v.metadata(document.ObjectMeta)
	e := &Exception{Name: document.Name, Reason: strings.TrimSpace(spec.Reason), PolicyNames: spec.PolicyNames, Match: spec.MatchResources, Containers: spec.Containers}

	if len(spec.PolicyNames) == 0 {
		v.add(field.Required(specPath.Child("policyNames"), "name the policies that it excuses"))
	}
	names := map[string]bool{}
	for i, name := range spec.PolicyNames {
		path := specPath.Child("policyNames").Index(i)
		v.invalid(path, name, apivalidation.NameIsDNSSubdomain(name, false)...)
		if repeats(names, name) {
			v.add(field.Duplicate(path, name))
		}
	}
	v.match(specPath.Child("matchResources"), spec.MatchResources, Validating)
	v.noVariables = true
	e.Conditions = v.conditions(specPath.Child("matchConditions"), spec.MatchConditions)
	if spec.Containers != nil {
		v.containers(specPath.Child("containers"), spec.Containers)
	}
	// Anyone can give a container a name, so only images narrow an exception by themselves.
	byImage := spec.Containers != nil && len(spec.Containers.Images) > 0
	if !byImage && !narrows(spec.MatchResources) && !slices.ContainsFunc(e.Conditions, Condition.narrows) {
		v.add(field.Required(specPath.Child("matchResources"), "it would excuse every request: give a selector, a rule or a matchCondition, or remove the policies' bindings"))
	}
	if e.Reason == "" {
		v.add(field.Required(specPath.Child("reason"), "say why the exception is needed"))
	}
	if spec.Expires != nil {
		var err error
		if e.Expires, err = time.Parse(time.RFC3339, *spec.Expires); err != nil || e.Expires.IsZero() {
			v.invalid(specPath.Child("expires"), *spec.Expires, "must be an RFC 3339 time with a zone, such as 2030-01-31T00:00:00Z")
		}
	}
	return e
}

func narrows(match *admissionregistrationv1.MatchResources) bool {
	if match == nil {
		return false
	}
	selects := func(s *metav1.LabelSelector) bool { return len(s.MatchLabels)+len(s.MatchExpressions) > 0 }
	return selects(match.NamespaceSelector) || selects(match.ObjectSelector) || len(match.ExcludeResourceRules) > 0 ||
		(len(match.ResourceRules) > 0 && !slices.ContainsFunc(match.ResourceRules, matchesEverything))
}

func matchesEverything(rule admissionregistrationv1.NamedRuleWithOperations) bool {
	return len(rule.ResourceNames) == 0 && *rule.Scope == admissionregistrationv1.AllScopes && slices.Contains(rule.Operations, admissionregistrationv1.OperationAll) &&
		slices.Contains(rule.APIGroups, "*") && slices.Contains(rule.APIVersions, "*") && (slices.Contains(rule.Resources, "*") || slices.Contains(rule.Resources, "*/*"))
}

// narrows takes a condition that did not compile to be meant to.
func (c Condition) narrows() bool { return c.Expression == nil || !c.Expression.AlwaysTrue() }
