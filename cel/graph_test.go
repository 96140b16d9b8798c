package cel

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel/values"
)

// watched is an object that counts how often each field is read.
type watched struct {
	traits.Mapper
	reads map[ref.Val]int
}

func watch(content map[string]any) *watched {
	return &watched{values.Shared(content).(traits.Mapper), map[ref.Val]int{}}
}

func (w *watched) Find(key ref.Val) (ref.Val, bool) {
	w.reads[key]++
	return w.Mapper.Find(key)
}

func (w *watched) Input(Input) ref.Val { return w }

func plan(t *testing.T, planner *Planner, source string, variables ...Variable) *Program {
	scope := &Scope{Inputs: map[string]Input{"object": 0}, Known: map[string]ref.Val{"object.kind": types.String("Pod")}, Variables: variables}
	return planner.Program(scope, mustCompile(t, source, variables...))
}

// expect runs a program, which the graph must answer by itself.
func expect(t *testing.T, f *Frame, program *Program, want string) {
	t.Helper()
	results, err := f.Run(celconfig.RuntimeCELCostBudget, program)
	if err != nil || fmt.Sprint(results.Values[0]) != want || f.Tracked > 0 {
		t.Fatalf("got %v, %v after %d tracked runs, want %s", results.Values, err, f.Tracked, want)
	}
}

func begin(t *testing.T, object *watched) *Frame {
	f := &Frame{}
	f.Begin(t.Context(), object, 1000)
	return f
}

func TestFolding(t *testing.T) {
	kinds := Variable{"kinds", mustCompile(t, "['Job', 'CronJob']")}
	for source, want := range map[string]ref.Val{
		"object.kind == 'Pod' || object.spec.on":                 types.True,
		"variables.kinds.exists(k, k == object.kind)":            types.False,
		"object.kind == 'Pod' ? object.kind + '/' : object.name": types.String("Pod/"),
		"object.spec.on && object.kind != 'Pod'":                 nil, // The left side may cost too much.
		"quantity('1Gi')":                                        nil, // Requests must not share one.
	} {
		if got := plan(t, NewPlanner(0), source, kinds).Constant(0); got != want {
			t.Errorf("%s folds to %v, want %v", source, got, want)
		}
	}
}

func TestPoliciesShareASubexpression(t *testing.T) {
	planner, object := NewPlanner(0), watch(map[string]any{"ports": []any{int64(80), int64(443)}})
	first, second := plan(t, planner, "object.ports.all(p, p > 0)"), plan(t, planner, "!object.ports.all(port, port > 0)")
	f := begin(t, object)
	expect(t, f, first, "true")
	expect(t, f, second, "false")
	if n := object.reads[types.String("ports")]; n != 1 {
		t.Errorf("ports was read %d times", n)
	}
}

func TestALoopComputesWhatDoesNotChangeOnce(t *testing.T) {
	object := watch(map[string]any{"names": []any{"a", "b", "c"}, "banned": "X"})
	expect(t, begin(t, object), plan(t, NewPlanner(0), "object.names.all(n, n != object.banned.lowerAscii())"), "true")
	if n := object.reads[types.String("banned")]; n != 1 {
		t.Errorf("banned was read %d times", n)
	}
}

func TestSharedValuesFollowTheirInputs(t *testing.T) {
	planner := NewPlanner(0)
	sum := Variable{"sum", mustCompile(t, "object.n + params.n")}
	program := plan(t, planner, "[variables.sum, object.n + params.n]", sum)
	with := func(n int64) *watched { return watch(map[string]any{"n": n}) }
	object := with(1)
	f := begin(t, object)
	f.SetParams(with(10))
	expect(t, f, program, "[11, 11]")
	f.SetParams(with(20))
	expect(t, f, program, "[21, 21]")
	object.Mapper = with(2).Mapper
	f.Forget()
	expect(t, f, program, "[22, 22]")
	f.Begin(t.Context(), with(3), 1000)
	f.SetParams(with(20))
	expect(t, f, program, "[23, 23]")
}

func TestAVariablesLoopLeavesTheEnclosingLoopAlone(t *testing.T) {
	doubled := Variable{"doubled", mustCompile(t, "object.list.map(x, x * 2)")}
	program := plan(t, NewPlanner(0), "object.list.map(x, x * 2 + variables.doubled[0] + x * 2)", doubled)
	expect(t, begin(t, watch(map[string]any{"list": []any{int64(1), int64(5)}})), program, "[6, 22]")
}

func TestStringFunctionsFallBackOnOtherTypes(t *testing.T) {
	f := begin(t, watch(map[string]any{"text": "héllo", "n": int64(1), "pattern": "("}))
	planner := NewPlanner(0)
	for source, want := range map[string]string{
		"object.text.contains('él') && object.text.endsWith('o') && object.text.matches('^h.l')": "true",
		"object.text.startsWith(object.n)":               "no such overload",
		"object.text.split('l') + object.text.split('')": "[hé, , o, h, é, l, l, o]",
		"object.absent.matches('a')":                     "no such key: absent",
		"object.text.matches(object.pattern)":            "error parsing regexp: missing closing ): `(`",
	} {
		expect(t, f, plan(t, planner, source), want)
	}
}

func TestFarPastTheLimitNeedsNoTracker(t *testing.T) {
	program := plan(t, NewPlanner(0), "object.list.all(a, object.list.all(b, a == b))")
	expect(t, begin(t, watch(map[string]any{"list": make([]any, 1000)})), program, "operation cancelled: actual cost limit exceeded")
}

func TestAnEndedContextIsNeverAValue(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var f Frame
	f.Begin(ctx, watch(map[string]any{"list": make([]any, 300)}), 1000)
	program := plan(t, NewPlanner(0), "object.list.all(a, object.list.all(b, a == b)) || true")
	for name, run := range map[string]func(uint64, ...*Program) (Results, error){"graph": f.Run, "tracker": f.RunTracked} {
		if results, err := run(celconfig.RuntimeCELCostBudget, program); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, %v", name, results, err)
		}
	}
}

func TestThePatternCacheIsBounded(t *testing.T) {
	cache := parseCache[regexp.Regexp]{size: patternSize, parse: regexp.Compile}
	for i := range 3 * maxCached {
		if !cache.get(fmt.Sprint("^", i, "$")).MatchString(fmt.Sprint(i)) {
			t.Fatalf("pattern %d does not match", i)
		}
	}
	held := 0
	for range cache.parsed.Range {
		held++
	}
	if held > maxCached+1 {
		t.Errorf("it holds %d patterns", held)
	}
}

func TestOrOnAPlainValueFollowsTheVersion(t *testing.T) {
	for source, want := range map[string][2]string{
		"params.a.orValue(2)": {"1", "no such overload"}, "params.a.or(optional.of(2))": {"1", "no such overload"},
		"params.b.orValue(2)": {"no such key: b", "no such key: b"}, "params.?b.orValue(params.a)": {"1", "1"}, "params.?b.or(params.?a).value()": {"1", "1"},
	} {
		e, refusal := Compile(source, Anything, Options{Params: true})
		if refusal != nil {
			t.Fatal(refusal)
		}
		for i, version := range []Version{36, 37} {
			planner, f := NewPlanner(version), &Frame{}
			program := planner.Program(&Scope{}, e)
			planner.Finish()
			for _, run := range []func(uint64, ...*Program) (Results, error){f.Run, f.RunTracked} {
				f.Begin(t.Context(), nil, 0)
				f.SetParams(values.Shared(map[string]any{"a": int64(1)}))
				if results, err := run(1000, program); err != nil || fmt.Sprint(results.Values[0]) != want[i] {
					t.Errorf("%s in %s: got %v and %v, want %s", source, version, results.Values, err, want[i])
				}
			}
		}
	}
}
