package cel

import (
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel/values"
)

func TestMessagesAreSkippedOnlyWithinABoundOnTheirCost(t *testing.T) {
	words := func(n int, word string) (list []any) {
		for range n {
			list = append(list, word)
		}
		return list
	}
	object := oneObject{values.Shared(map[string]any{
		"name": strings.Repeat("n", 900), "few": words(40, "abcdefghijklmnop"), "blank": words(900, ""), "many": words(2000, "abcdefgh"),
	})}
	variables := []Variable{{"fixed", mustCompile(t, "['a', 'b']")}}
	for _, v := range [][2]string{
		{"few", "object.few.filter(w, !(w in variables.fixed))"}, {"blank", "object.blank.map(w, w + '')"}, {"many", "object.many"},
		{"name", "object.name + object.name"}, {"unread", "object.few.map(w, w + w)"},
	} {
		variables = append(variables, Variable{v[0], mustCompile(t, v[1], variables...)})
	}
	scope := &Scope{Inputs: map[string]Input{"object": 0}, Variables: variables}
	const passing = "size(variables.few) + size(variables.blank) + size(variables.many) + size(variables.name) > 0"
	for _, c := range []struct {
		message string
		skipped bool
	}{
		{"'Pod ' + object.name + object.name", true},
		{"variables.few.join(', ') + ': remove them'", true},
		{"variables.blank.join('" + strings.Repeat("-", 300) + "')", true},
		{"variables.name + variables.name + variables.few.join('') + variables.fixed.join(' and ')", true},
		{"object.name + variables.fixed.map(a, variables.fixed.map(b, a + b).join()).join(' or ')", true},
		{"variables.many.join(', ')", false},
		{"variables.unread.join(', ')", false},
		{"variables.few.map(w, w + w).join(', ')", false},
		{"variables.few.join(object.name)", false},
	} {
		planner, f := NewPlanner(0), &Frame{}
		programs := []*Program{planner.Program(scope, mustCompile(t, passing, variables...)), planner.Messages(scope, mustCompile(t, c.message, variables...))}
		f.Begin(t.Context(), object, 900)
		exact, _ := f.RunTracked(celconfig.RuntimeCELCostBudget, programs...)
		if _, isText := exact.Values[1].(types.String); !isText {
			t.Fatalf("%.60s gives %v", c.message, exact.Values[1])
		}
		got, _ := f.Run(celconfig.RuntimeCELCostBudget, programs...)
		if skipped := got.Values[1] == nil; skipped != c.skipped || got.Cost < exact.Cost {
			t.Errorf("%.60s: skipped is %t, and the cost %d where Kubernetes counts %d", c.message, skipped, got.Cost, exact.Cost)
		}
		if short, _ := f.Run(exact.Cost-1, programs...); short.Finished != 1 {
			t.Errorf("%.60s: %d programs finished on a budget that is too small for the message", c.message, short.Finished)
		}
	}
}
