package cel

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

func repeated(term, separator string, n int) string {
	return strings.Join(slices.Repeat([]string{term}, n), separator)
}

// Without the estimate, each of these would compile for minutes or take gigabytes.
func TestWhatWouldNotFinishCompilingIsRefused(t *testing.T) {
	var unified strings.Builder // Each variable's type is a map from the next one's to the next one's.
	for i := range 30 {
		fmt.Fprintf(&unified, "[].all(v%d, ", i)
	}
	for i := range 29 {
		fmt.Fprintf(&unified, "v%d == {v%d: v%[2]d} && ", i, i+1)
	}
	for name, source := range map[string]string{
		"a doubled type":                 "[1]" + strings.Repeat(".map(x, {x: x})", 22),
		"from an empty list":             "[]" + strings.Repeat(".map(x, {x: x})", 22),
		"by two-variable loops":          "[1]" + strings.Repeat(".transformList(i, x, {x: x})", 22),
		"by transformMapEntry":           "{1: 1}" + strings.Repeat(".transformMapEntry(k, v, {{k: v}: {k: v}})", 22),
		"through a conditional":          "[1]" + strings.Repeat(".map(x, true ? {x: [][0]} : {[][0]: x})", 22),
		"through optionals":              "[1]" + strings.Repeat(".map(x, {optional.of(x).value(): [x][0]})", 22),
		"by unification alone":           unified.String() + "true" + strings.Repeat(")", 30),
		"a doubled syntax tree":          "object.?a" + strings.Repeat(".optMap(x, x)", 40),
		"a deep type":                    "[1]" + strings.Repeat(".map(x, "+strings.Repeat("[", 20)+"x"+strings.Repeat("]", 20)+")", 100),
		"thousands of generic functions": repeated("object[0]", "||", 9000),
		"a literal pattern":              "'a'.matches('" + strings.Repeat("a{1,1000}", 1000) + "')",
	} {
		_, err := Compile(source, Anything, Options{})
		if err == nil || len(err.Issues) == 0 || !strings.Contains(err.Detail, "too complex to compile") && !strings.Contains(err.Detail, "more than 64 MiB") {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}

func TestATypeCannotDoubleAcrossVariables(t *testing.T) {
	variables := []Variable{{"v", mustCompile(t, "1")}}
	for range 22 {
		next, err := Compile("{variables.v: variables.v}", Anything, Options{Variables: variables})
		if err != nil {
			return
		}
		variables = []Variable{{"v", next}}
	}
	t.Error("all compiled")
}

func TestLargeOrdinaryExpressionsCompile(t *testing.T) {
	for _, source := range []string{
		repeated("object.a == 'b'", " || ", 1000),
		repeated("object.spec.?a.orValue([]).all(c, c.?b.orValue({}).all(k, k != c.name + c.b[k]))", " && ", 100),
		"object.a in [" + repeated("'a'", ", ", 5000) + "]",
		"object.a" + strings.Repeat(".map(c, {'name': c.name, 'image': c.image}).filter(c, c.name != '')", 8),
		"object.?a" + strings.Repeat(".optMap(x, x.b)", 6),
	} {
		if _, err := Compile(source, Anything, Options{}); err != nil {
			t.Errorf("%.60s: %.200v", source, err)
		}
	}
}

// The environment is shared, and holds the types of one policy's variables at a time.
func TestCompilingIsSafeForConcurrentUse(t *testing.T) {
	var group sync.WaitGroup
	for worker := range 4 {
		name := fmt.Sprint("v", worker)
		variables := []Variable{{name, mustCompile(t, "[1]")}}
		group.Go(func() {
			for i := range 100 {
				e, refusal := Compile(fmt.Sprintf("variables.%s[0] == %d", name, i), Bool, Options{Variables: variables})
				if refusal != nil {
					t.Error(refusal)
					return
				}
				if _, err := e.tracked(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}
