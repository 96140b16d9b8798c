package values

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"
)

// maxJSONValues is far more than fit in a stored object. Lists that hold each other can cost little and be vast.
const maxJSONValues = 1 << 20

// JSON returns a fresh copy of any CEL value as unstructured content.
// Unlike Kubernetes' conversion, it takes map literals and Object initializers inside each other.
func JSON(v ref.Val) (any, error) {
	left := maxJSONValues
	return toJSON(v, &left)
}

func toJSON(v ref.Val, left *int) (_ any, err error) {
	if *left--; *left < 0 {
		return nil, fmt.Errorf("it holds more than %d values", maxJSONValues)
	}
	switch v := v.(type) {
	case types.Null, types.Bool, types.Int, types.Double, types.String:
		return Native(v), nil
	case *dynamic.ObjectVal:
		return toJSON(types.DefaultTypeAdapter.NativeToValue(v.Value()), left)
	case traits.Lister:
		list := make([]any, 0, min(Len(v), *left))
		for it := v.Iterator(); it.HasNext() == types.True; {
			item, err := toJSON(it.Next(), left)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	case traits.Mapper:
		object := map[string]any{}
		for it := v.Iterator(); it.HasNext() == types.True; {
			key, ok := it.Next().(types.String)
			if !ok {
				return nil, fmt.Errorf("it has a map whose keys are not strings")
			}
			if object[string(key)], err = toJSON(v.Get(key), left); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return nil, fmt.Errorf("it holds a %s", v.Type().TypeName())
}
