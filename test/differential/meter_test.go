package differential

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/test/internal/expect"
)

type inputs []ref.Val

func (in inputs) Input(i cel.Input) ref.Val { return in[i] }

// The graph skips cel-go's cost tracker, so whatever it answers must have cost the tracker no more than the graph
// metered. Without variables and optMap(), where the meter may count more, the two must agree to the unit:
// that is what lets the graph call an expression over the limit.
func TestMeterAgreesWithTheTracker(t *testing.T) {
	var total meterCounts
	for seed := range uint64(1500) {
		counts := checkMeter(t, seed)
		total = meterCounts{total.metered + counts.metered, total.declined + counts.declined, total.failed + counts.failed}
	}
	t.Logf("%+v", total)
	if total.declined > total.metered/4 || total.failed > total.metered*3/4 || total.failed < total.metered/20 {
		t.Errorf("the expressions say little about the graph: %+v", total)
	}
}

func TestAnOptionalInPlaceOfAListCostsWhatTheTrackerCharges(t *testing.T) {
	scope := &cel.Scope{Inputs: map[string]cel.Input{"object": 0}}
	var frame cel.Frame
	frame.Begin(t.Context(), inputs{values.Shared(object{"names": []any{"a", "b", "c"}})}, 0)
	for _, call := range []string{"sets.contains(%s, [1])", "sets.intersects([1], %s)", "sets.equivalent(%s, [1])", "%s.flatten()", "%s.flatten(2)", "1 in %s"} {
		source := fmt.Sprintf(call, "dyn(object.?names)")
		e, _ := cel.Compile(source, cel.Anything, cel.Options{})
		program := cel.NewPlanner(0).Program(scope, e)
		got := expect.Must(frame.Run(celconfig.RuntimeCELCostBudget, program)).Cost
		if want := expect.Must(frame.RunTracked(celconfig.RuntimeCELCostBudget, program)).Cost; got != want || got == 0 {
			t.Errorf("%s costs %d, want %d", source, got, want)
		}
		frame.Forget()
	}
}

func FuzzMeter(f *testing.F) { fuzzSeeds(f, checkMeter) }

type meterCounts struct{ metered, declined, failed int }

func checkMeter(t *testing.T, seed uint64) (counts meterCounts) {
	g := newGenerator(seed)
	scope := &cel.Scope{
		Inputs: map[string]cel.Input{"object": 0, "oldObject": 1, "request": 2, "namespaceObject": 3},
		Known:  map[string]ref.Val{"object.kind": types.String("Widget")},
	}
	next := func(depth int) (e *cel.Expression) {
		g.compiling(func(text string) bool {
			e, _ = cel.Compile(text, cel.Anything, cel.Options{Variables: scope.Variables})
			return e != nil
		}, "%s", pick(g, "B", "B", "A", "S", "L", "N"), depth)
		return e
	}
	for i := range pick(g, 0, 0, 0, 2) {
		v := cel.Variable{Name: fmt.Sprint("v", i), Expression: next(2)}
		scope.Variables, g.variables = append(scope.Variables, v), append(g.variables, v.Name)
	}
	planner, expressions := cel.NewPlanner(0), []*cel.Expression{next(2), next(3), next(4)}
	var programs []*cel.Program
	for _, e := range expressions {
		programs = append(programs, planner.Program(scope, e))
	}
	planner.Finish()

	var frame cel.Frame
	for range 3 {
		request := map[string]any{"name": "w", "operation": "CREATE", "userInfo": map[string]any{"username": "ann", "groups": []any{"a", "web"}}}
		in := inputs{values.Shared(g.widget("new")), values.Shared(g.widget("old")), values.Shared(request), values.Shared(g.widget("home"))}
		frame.Begin(t.Context(), in, 0)
		for i, program := range programs {
			declined := frame.Tracked
			got := expect.Must(frame.Run(celconfig.RuntimeCELCostBudget, program))
			if frame.Tracked > declined {
				counts.declined++
				continue
			}
			if counts.metered++; types.IsError(got.Values[0]) {
				counts.failed++
			}
			inexact := scope.Variables != nil || binds(expressions[i].Source)
			shown := show(got.Values[0])
			agree(t, fmt.Sprintf("seed %d: %s\non %v\nand %v", seed, expressions[i].Source, in[0], in[1]), fmt.Sprint(shown, " for ", got.Cost), func() string {
				want := expect.Must(frame.RunTracked(celconfig.RuntimeCELCostBudget, program))
				if inexact {
					want.Cost = max(want.Cost, got.Cost)
				}
				return fmt.Sprint(show(want.Values[0]), " for ", want.Cost)
			})
		}
	}
	return counts
}

func binds(source string) bool {
	return strings.Contains(source, "optMap") || strings.Contains(source, "optFlatMap") || strings.Contains(source, "sortBy")
}

func show(v ref.Val) string {
	if types.IsError(v) {
		return sameWords(fmt.Sprint("error: ", v))
	}
	return plainValue(v)
}
