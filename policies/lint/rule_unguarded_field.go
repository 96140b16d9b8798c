package lint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/celgate/celgate/policies/kinds"
)

// unguardedField finds a read of a field that a valid object may lack. For such an object the expression is an error,
// which denies with an obscure message under failurePolicy Fail, and admits under Ignore.
func unguardedField(g *group) []advice { return g.riskAdvice(optionalField) }

// presumed are optional by their schema, but validation demands them or the server fills them in.
var presumed = regexp.MustCompile(`^(object|oldObject|namespaceObject)\.(` +
	`apiVersion|kind|spec|metadata\.(name|uid|creationTimestamp|generation|resourceVersion)|` +
	`spec\.(serviceAccountName|priority|accessModes|resources\.requests(\.storage)?|selector|template|template\.metadata\.labels)|` +
	`status\.(phase|qosClass)|command|` +
	`.*[cC]ontainers\[\]\.(image|imagePullPolicy))$|^namespaceObject\.metadata\.labels`)

// alternative is the default of a Volume that has no other source, and so not always there.
var alternative = regexp.MustCompile(`\.volumes\[\]\.emptyDir$`)

// riskOf says what can go wrong with a plain read of a field.
func (w *walker) riskOf(parent, name string, presence kinds.Presence, at place) (r risk, risky bool) {
	r = risk{at: at, path: fieldPath(parent, name)}
	switch {
	case presence == kinds.Never:
		r.hazard = foreignField
		r.advice = fmt.Sprintf("%s has no field %q, though other matched kinds do; test object.kind or has() first", w.describe(parent), name)
	case within(parent, "params"): // whoever writes the policy also writes its params
		return r, false
	case presence == missing:
		r.advice = fmt.Sprintf("%s is missing in a request for %s; test has() first, or use .?%s.orValue('')", r.path, w.resourceName(), name)
	case presence == kinds.Sometimes && !presumed.MatchString(r.path), name == "emptyDir" && alternative.MatchString(r.path):
		fix := fmt.Sprintf("test has() first, or use .?%s and orValue()", name)
		if !identifier.MatchString(name) {
			fix = fmt.Sprintf("test '%s' in the map first, or use [?'%[1]s'] and orValue()", name)
		}
		r.advice = fmt.Sprintf("%s may be missing, and reading it is then an error; %s", r.path, fix)
	default:
		return r, false
	}
	return r, true
}

func compareRisks(a, b risk) int {
	return cmp.Or(a.at.compare(b.at), cmp.Compare(a.path, b.path), cmp.Compare(a.advice, b.advice))
}

// riskAdvice reports only the first unguarded read of a path, and of all below it, in each expression.
func (g *group) riskAdvice(of hazard) (all []advice) {
	reported := map[string][]string{}
	for _, w := range g.walks {
		for _, r := range w.risks {
			if r.hazard == of && !slices.ContainsFunc(reported[r.at.field], func(outer string) bool { return within(r.path, outer) }) {
				reported[r.at.field] = append(reported[r.at.field], r.path)
				all = append(all, advice{place: r.at, message: r.advice})
			}
		}
	}
	return all
}
