package differential

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// agree fails unless the reference gives got. Where the reference walks a map its answer varies, and then any will do.
func agree(t *testing.T, input, got string, reference func() string) {
	t.Helper()
	want := reference()
	if got == want {
		return
	}
	for range 200 {
		if reference() != want {
			return
		}
	}
	t.Fatalf("%s\n got %s\nwant %s", input, got, want)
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
