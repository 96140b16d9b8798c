package lint

import (
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// probeField is read from the value whose types are asked for.
const probeField = "celgate_probe"

// Loop is a macro with variables, such as the object.spec.containers.all(c, that is still open at some place of an expression.
type Loop struct {
	Over, Macro string
	Variables   []string
}

// Types gives what an expression may be, for each kind that a policy matches, within some loops. Call Define first.
// The policy need not be valid, and its variables need only a Source. What cannot be followed has no types.
func (l *Linter) Types(policy *policies.Policy, loops []Loop, expression string) (found []kinds.Type) {
	source := "(" + expression + "\n)." + probeField
	for _, loop := range slices.Backward(loops) {
		macro := "transformList"
		if strings.HasPrefix(loop.Macro, "opt") {
			macro = loop.Macro
		} else if len(loop.Variables) == 1 {
			macro = "map"
		}
		source = "(" + loop.Over + "\n)." + macro + "(" + strings.Join(loop.Variables, ", ") + ", " + source + ")"
	}
	s := newAnalysis(&group{policy: policy, catalog: l.catalog})
	seen := map[*kinds.Kind]bool{}
	for _, r := range s.requests() {
		if !seen[r.body] {
			seen[r.body], found = true, append(found, s.probe(r, source)...)
		}
	}
	return found
}

func (s *analysis) probe(r request, source string) (found []kinds.Type) {
	defer func() { _ = recover() }()             // The text is being typed, and may not parse.
	r.Operation = admissionregistrationv1.Update // It has both objects.
	w := s.newWalker(r)
	w.inputs["request"] = input("request", kinds.RequestType(), true)
	w.inputs["namespaceObject"] = input("namespaceObject", s.catalog.typeOf("v1", "Namespace"), true)
	w.walkField("probe %d", 0, &cel.Expression{Source: source})
	for _, v := range w.probed {
		for _, path := range sets.List(v.sourcePaths()) {
			found = append(found, v.sources[path])
		}
	}
	return found
}
