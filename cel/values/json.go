package values

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"
)

// MaxObjectBytes is the size of the largest object that kube-apiserver accepts.
const MaxObjectBytes = 3 << 20

// JSON returns a fresh copy of any CEL value as unstructured content.
// Unlike Kubernetes' conversion, it takes map literals and Object initializers inside each other.
func JSON(v ref.Val) (any, error) {
	if Size(v, MaxObjectBytes) > MaxObjectBytes {
		return nil, fmt.Errorf("it holds more than %d bytes", MaxObjectBytes)
	}
	return toJSON(v)
}

func toJSON(v ref.Val) (_ any, err error) {
	switch v := v.(type) {
	case types.Null, types.Bool, types.Int, types.Double, types.String:
		return Native(v), nil
	case *dynamic.ObjectVal:
		return toJSON(types.DefaultTypeAdapter.NativeToValue(v.Value()))
	case traits.Lister:
		list := make([]any, 0, Len(v))
		for it := v.Iterator(); it.HasNext() == types.True; {
			item, err := toJSON(it.Next())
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
			if object[string(key)], err = toJSON(v.Get(key)); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return nil, fmt.Errorf("it holds a %s", v.Type().TypeName())
}
