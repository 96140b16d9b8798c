package differential

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// agree fails unless the reference gives got.
func agree(t *testing.T, input, got string, reference func() string) {
	t.Helper()
	if others, found := askUntil(got, reference); !found {
		t.Fatalf("%s\n got %s\nwant %s", input, got, strings.Join(others[:min(len(others), 5)], "\n  or "))
	}
}

// askUntil asks the reference until it gives the wanted answer, and returns the other answers that it gave.
// Its answer varies where it walks a map. Each new answer earns it more tries, since one of many is rare.
func askUntil(wanted string, reference func() string) (others []string, found bool) {
	const triesPerAnswer, mostTries = 500, 50_000
	for try := 0; try < min(triesPerAnswer*(len(others)+1), mostTries); try++ {
		answer := reference()
		if answer == wanted {
			return others, true
		}
		if !slices.Contains(others, answer) {
			others = append(others, answer)
		}
	}
	return others, false
}

func TestAVaryingReferenceAcceptsOnlyItsOwnAnswers(t *testing.T) {
	calls := 0
	reference := func() string {
		calls++
		return []string{"a", "b", "c"}[calls%3]
	}
	for answer, want := range map[string]bool{"a": true, "c": true, "d": false} {
		if _, found := askUntil(answer, reference); found != want {
			t.Errorf("%q: found is %v", answer, found)
		}
	}
}

// A few of cel-go's errors name the Go type of a map or list, which differs between Kubernetes' own kinds too.
var goTypes = regexp.MustCompile(`\*(types\.(base|concat)|values\.|common\.reflectSchemalessTyped)(Map|List|Struct)`)

func sameWords(text string) string { return goTypes.ReplaceAllString(text, "aggregate") }

// plainValue shows a value and its type, whatever implements it.
func plainValue(v ref.Val) string {
	var parts []string
	switch v := v.(type) {
	case traits.Mapper:
		for it := v.Iterator(); it.HasNext() == types.True; {
			key := it.Next()
			parts = append(parts, plainValue(key)+": "+plainValue(v.Get(key)))
		}
		slices.Sort(parts)
	case traits.Lister:
		for it := v.Iterator(); it.HasNext() == types.True; {
			parts = append(parts, plainValue(it.Next()))
		}
	case *types.Optional:
		if v.HasValue() {
			parts = append(parts, plainValue(v.GetValue()))
		}
	default:
		parts = append(parts, fmt.Sprintf("%q", fmt.Sprint(v)))
	}
	return fmt.Sprint(v.Type().TypeName(), parts)
}
