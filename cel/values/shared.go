package values

import (
	"slices"
	"strconv"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"
)

// FromJSON converts a text whole, so that any number of goroutines may read the result.
// It takes less than half the memory of decoding the text for Shared.
func FromJSON(text string) (ref.Val, error) {
	// The parser bounds the depth, and only the validator is strict.
	if _, err := fastjson.Parse(text); err != nil || fastjson.Validate(text) != nil {
		return nil, ErrSyntax
	}
	return FromValidJSON(text), nil
}

// FromValidJSON is FromJSON for a text that kube-apiserver or an encoder wrote. The value's strings are parts of the text.
func FromValidJSON(text string) ref.Val { return fromResult(gjson.Parse(text)) }

func fromResult(r gjson.Result) ref.Val {
	switch {
	case r.Type == gjson.String:
		return types.String(r.Str)
	case r.Type == gjson.Number:
		if n, err := strconv.ParseInt(r.Raw, 10, 64); err == nil {
			return types.Int(n)
		}
		return types.Double(r.Num)
	case r.IsBool():
		return types.Bool(r.Bool())
	case r.IsArray():
		list := &List{plain: true, parsed: true}
		for _, item := range r.ForEach {
			list.items = append(list.items, fromResult(item))
		}
		return list
	case r.IsObject():
		entries := make([]entry, 0, 8)
		for key, value := range r.ForEach {
			entries = append(entries, entry{key: key.Str, boxed: types.String(key.Str), value: fromResult(value)})
		}
		m := &Map{entries: slices.Clone(entries)}
		if len(entries) > scanLimit {
			m.buildIndex()
		}
		return m
	}
	return types.NullValue
}
