package cel

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel/values"
)

type oneObject struct{ ref.Val }

func (o oneObject) Input(Input) ref.Val { return o.Val }

var tenantsObject = oneObject{values.Shared(map[string]any{
	"marks": strings.Repeat("$", 25_000), "text": strings.Repeat("v", 1<<20), "lines": strings.Repeat("key: value\n", 90_000),
	"pattern": strings.Repeat("a{1,1000}", 1000), "classes": strings.Repeat(`\pL`, 20_000), "exponent": "1e2000000000", "clause": "%.999999999f",
})}

// doubled gives the variables v0 to v30, each of which holds the one before it twice.
func doubled(t *testing.T, first, step string) []Variable {
	variables := []Variable{{"v0", mustCompile(t, first)}}
	for i := range 30 {
		variables = append(variables, Variable{fmt.Sprint("v", i+1), mustCompile(t, strings.ReplaceAll(step, "@", fmt.Sprint("variables.v", i)), variables...)})
	}
	return variables
}

// evaluate runs source in the graph and then in cel-go's interpreter alone, and requires one answer of both.
func evaluate(t *testing.T, source string, variables ...Variable) string {
	t.Helper()
	program, f := plan(t, NewPlanner(0), source, variables...), &Frame{}
	var answers []string
	for _, run := range []func(uint64, ...*Program) (Results, error){f.Run, f.RunTracked} {
		f.Begin(t.Context(), tenantsObject, 0)
		results, err := run(1<<60, program)
		if err != nil {
			t.Fatal(err)
		}
		answers = append(answers, fmt.Sprint(results.Values[0]))
	}
	if answers[0] != answers[1] {
		t.Errorf("%s: the graph gives %.200s, and the interpreter %.200s", source, answers[0], answers[1])
	}
	return answers[0]
}

func TestLargeValuesAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	nested := doubled(t, "dyn([object.text])", "dyn([@, @])")
	for source, variables := range map[string][]Variable{
		"object.marks.replace('$', object.text)":                                                       nil,
		"object.marks.replace('', object.text) == '' || true":                                          nil,
		"object.marks.split('').join(object.text)":                                                     nil,
		"object.marks.split('').map(x, object.text).join()":                                            nil,
		"'%s'.format([object.marks.split('').map(x, object.text)])":                                    nil,
		"object.clause.format([1.0])":                                                                  nil,
		"'x'.matches(object.pattern)":                                                                  nil,
		"'x'.findAll(object.classes)":                                                                  nil,
		"quantity(object.exponent).isGreaterThan(quantity('1'))":                                       nil,
		"lists.range(2000).map(i, bytes(i < 0 ? dyn(i) : object.text))":                                nil,
		"lists.range(2000).map(i, (i < 0 ? dyn(i) : object.text) + dyn(i < 0 ? dyn(i) : object.text))": nil,
		"variables.v30":             doubled(t, "object.marks", "@ + @"),
		"variables.v30.join()":      doubled(t, "['aaaaaaaa']", "@ + @"),
		"variables.v30.flatten(40)": nested,
		"variables.v30 == [variables.v29, dyn(variables.v29)]": nested,
		"variables.v29 in variables.v30":                       nested,
		"variables.v30.indexOf(object.absent)":                 nested,
		"sets.contains(variables.v30, variables.v30)":          nested,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := evaluate(t, source, variables...)
		runtime.ReadMemStats(&after)
		// Three attempts each may come up to the limit: the graph's, the interpreter's after it, and the interpreter's alone.
		if allocated := after.TotalAlloc - before.TotalAlloc; !strings.HasSuffix(got, tooLarge) || allocated > 4*maxBuilt {
			t.Errorf("%s: allocated %d MiB, and gave %.200s", source, allocated>>20, got)
		}
	}
}

// Kubernetes would make these calls, for hours, and then find them too costly.
func TestACallPastTheCostLimitIsNotMade(t *testing.T) {
	for _, source := range []string{"lists.range(300000).distinct()", "sets.equivalent(lists.range(300000), lists.range(300000).reverse())"} {
		if got := evaluate(t, "variables.v", Variable{"v", mustCompile(t, source)}); !strings.HasSuffix(got, "actual cost limit exceeded") {
			t.Errorf("%s: got %.200s", source, got)
		}
	}
}

func TestWorkOnTheLargestObjectsFits(t *testing.T) {
	for source, want := range map[string]string{
		"object.lines.replace('key', 'a much longer key').size()":   "2250000",
		"object.lines.split('\\n').join(',').size()":                "990000",
		"object.lines.findAll('k[a-z]{1,63}').size()":               "90000",
		"object.text.matches(object.marks.substring(0, 1) + '{2}')": "true",
		"quantity('1e100').isGreaterThan(quantity('1Ei'))":          "true",
		"isQuantity(object.text)":                                   "false",
	} {
		if got := evaluate(t, source); got != want {
			t.Errorf("%s: got %.200s, want %s", source, got, want)
		}
	}
}

func TestPoliciesTogetherKeepABoundedAmount(t *testing.T) {
	planner, f := NewPlanner(0), &Frame{}
	var programs []*Program
	for i := range 12 {
		large := mustCompile(t, fmt.Sprintf("object.marks.replace('$', object.text, %d)", 40+i))
		programs = append(programs, plan(t, planner, "variables.large != ''", Variable{"large", large}))
	}
	f.Begin(t.Context(), tenantsObject, 0)
	for _, program := range programs {
		if results, err := f.Run(celconfig.RuntimeCELCostBudget, program); err != nil || results.Values[0] != types.True {
			t.Fatalf("got %v, %v", results.Values, err)
		}
		var kept uint64
		for _, m := range f.memos {
			kept += length(m.value)
		}
		if kept > 2*maxBuilt {
			t.Fatalf("the memos hold %d MiB", kept>>20)
		}
	}
	if f.End(); f.memos != nil {
		t.Error("the frame keeps its memos after the request")
	}
}

func TestAFaultInPlanningLeavesTheProgramToTheInterpreter(t *testing.T) {
	damaged := *mustCompile(t, "object.marks.size()")
	damaged.tree = &syntax{form: selectForm}
	f := &Frame{}
	f.Begin(t.Context(), tenantsObject, 0)
	results, err := f.Run(celconfig.RuntimeCELCostBudget, NewPlanner(0).Program(&Scope{Inputs: map[string]Input{"object": 0}}, &damaged, nil))
	if err != nil || fmt.Sprint(results.Values) != "[25000 <nil>]" {
		t.Errorf("got %v, %v", results.Values, err)
	}
}
