package values

import (
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"
)

// BytesPerValue is what Size counts for a value beside its text: about the punctuation that JSON gives it.
const BytesPerValue = 4

// Size estimates the length of a value written out. An expression can repeat a large value at almost no cost,
// so ask before converting or walking one. The count stops as soon as it is past limit.
func Size(v ref.Val, limit uint64) uint64 {
	s := sizer{limit: limit}
	s.add(v, 1)
	return s.total
}

type sizer struct{ total, limit uint64 }

// add takes how many times Kubernetes' conversion visits v. That triples with each Object initializer around it,
// so a value counts for more where they are nested deeply.
func (s *sizer) add(v ref.Val, visits uint64) {
	s.total += BytesPerValue * max(visits/16, 1)
	if s.total > s.limit {
		return
	}
	switch v := v.(type) {
	case types.String:
		s.total += uint64(len(v))
	case types.Bytes:
		s.total += uint64(len(v))
	case *types.Optional:
		if v.HasValue() {
			s.add(v.GetValue(), visits)
		}
	case *mutation.JSONPatchVal:
		s.total += uint64(len(v.Op) + len(v.Path) + len(v.From))
		s.add(v.Val, visits)
	case *dynamic.ObjectVal:
		for name, field := range FieldsOf(v) {
			s.total += uint64(len(name))
			s.add(field, 3*visits)
		}
	case traits.Lister:
		for i := 0; i < Len(v) && s.total <= s.limit; i++ {
			s.add(v.Get(types.Int(i)), visits)
		}
	case *Map:
		for i := 0; i < v.Len() && s.total <= s.limit; i++ {
			s.total += uint64(len(v.entries[i].key))
			s.add(v.ValueAt(i), visits)
		}
	case partial: // Walking it would count as a guess.
	case traits.Mapper:
		for it := v.Iterator(); s.total <= s.limit && it.HasNext() == types.True; {
			key := it.Next()
			s.add(key, visits)
			s.add(v.Get(key), visits)
		}
	}
}

var initializerFields, _ = reflect.TypeFor[dynamic.ObjectVal]().FieldByName("fields")

// FieldsOf reads a private field, because ObjectVal offers no way to its fields but converting them all.
func FieldsOf(v *dynamic.ObjectVal) map[string]ref.Val {
	return *(*map[string]ref.Val)(reflect.ValueOf(v).Elem().FieldByIndex(initializerFields.Index).Addr().UnsafePointer())
}

// MayRepeat is false for a scalar and for part of a document, whose size the request bounds.
func MayRepeat(v ref.Val) bool {
	switch v := v.(type) {
	case types.String, types.Int, types.Bool, types.Null, *Map, partial:
		return false
	case *List:
		return !v.parsed && len(v.items) > 0
	case *types.Optional:
		return v.HasValue() && MayRepeat(v.GetValue())
	}
	return true
}
