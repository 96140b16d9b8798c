package cel

import (
	"maps"

	"github.com/tidwall/gjson"
)

// Fields is the parts of a JSON value that some expressions can read. With none, they can tell only whether it is there,
// or read it if it is a scalar.
type Fields struct {
	whole bool
	// counted is set when a loop or size() takes the value, which reads all of a map but only the length of a list.
	counted bool
	keys    map[string]*Fields
	items   *Fields
}

func (f *Fields) key(name string) *Fields {
	if f.keys == nil {
		f.keys = map[string]*Fields{}
	}
	if f.keys[name] == nil {
		f.keys[name] = &Fields{}
	}
	return f.keys[name]
}

func (f *Fields) item() *Fields {
	if f.items == nil {
		f.items = &Fields{}
	}
	return f.items
}

// Add includes other's parts, and shares no memory with it.
func (f *Fields) Add(other *Fields) {
	f.whole, f.counted = f.whole || other.whole, f.counted || other.counted
	for name, child := range other.keys {
		f.key(name).Add(child)
	}
	if other.items != nil {
		f.item().Add(other.items)
	}
}

// Covers reports whether a value that was cut down to f still has all that other reads.
func (f *Fields) Covers(other *Fields) bool {
	switch {
	case other == nil || f != nil && f.whole:
		return true
	case f == nil || other.whole || other.counted && !f.counted:
		return false
	}
	for name := range maps.Keys(other.keys) {
		if !f.keys[name].Covers(other.keys[name]) {
			return false
		}
	}
	return f.items.Covers(other.items)
}

var noFields = &Fields{}

// Append writes the value without the parts that are not read.
func (f *Fields) Append(to []byte, value gjson.Result) []byte {
	isObject := value.IsObject()
	if f.whole || value.Type != gjson.JSON || isObject && f.counted {
		return append(to, value.Raw...)
	}
	to = append(to, value.Raw[0])
	start := len(to)
	for key, child := range value.ForEach {
		part := f.items
		if isObject {
			part = f.keys[key.Str]
		} else if part == nil {
			part = noFields
		}
		if part == nil {
			continue
		}
		if len(to) > start {
			to = append(to, ',')
		}
		if isObject {
			to = append(append(to, key.Raw...), ':')
		}
		to = part.Append(to, child)
	}
	if isObject {
		return append(to, '}')
	}
	return append(to, ']')
}
