package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies/kinds"
)

// unguardedField finds a read of a field that a valid object may lack. For such an object the expression is an error,
// which denies with an obscure message under failurePolicy Fail, and admits under Ignore.
func unguardedField(g *group) []advice { return g.riskAdvice(optionalField) }

// These are optional by their schema, but validation demands them or the server fills them in.
var (
	presumedOfAll = sets.New("apiVersion", "kind", "spec",
		"metadata.name", "metadata.uid", "metadata.creationTimestamp", "metadata.generation", "metadata.resourceVersion")
	presumedOfBuiltin = sets.New("command", "status.phase", "status.qosClass",
		"spec.accessModes", "spec.priority", "spec.resources.requests", "spec.resources.requests.storage",
		"spec.serviceAccountName", "spec.template", "spec.template.metadata.labels")
	presumedEndings = []string{"ontainers[].image", "ontainers[].imagePullPolicy", ".imagePullSecrets[].name", ".secrets[].name", "Ref.name", ".secret.secretName", ".configMap.name"}
)

func (w *walker) mayLack(path string, presence kinds.Presence) bool {
	input, field, _ := strings.Cut(path, ".")
	builtin := input == "namespaceObject" || strings.HasPrefix(input, lookedUpPrefix) || w.body != nil && !w.body.Custom()
	switch {
	case presence != kinds.Sometimes, presumedOfAll.Has(field), w.Subresource == "ephemeralcontainers" && path == "object.spec.ephemeralContainers":
		return false
	}
	hasEnding := func(ending string) bool { return strings.HasSuffix("."+field, ending) }
	return !builtin || !presumedOfBuiltin.Has(field) && !slices.ContainsFunc(presumedEndings, hasEnding)
}

// riskOf says what can go wrong with a plain read of a field.
func (w *walker) riskOf(parent, name string, presence kinds.Presence, at place) (r risk, risky bool) {
	r = risk{at: at, path: fieldPath(parent, name)}
	switch {
	case presence == kinds.Never:
		r.hazard = foreignField
		r.advice = fmt.Sprintf("%s has no field %q, though other matched kinds do; test object.kind or has() first", w.describe(parent), name)
	case within(parent, "params"): // Whoever writes the policy also writes its params, which are judged if they are there.
		return w.paramRisk(parent, name, presence, r)
	case presence == missing:
		r.advice = fmt.Sprintf("%s is missing in a request for %s; test has() first, or use .?%s.orValue('')", r.path, w.resourceName(), name)
	case w.mayLack(r.path, presence):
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
