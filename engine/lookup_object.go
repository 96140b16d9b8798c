package engine

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"weak"

	"github.com/google/cel-go/common/types/ref"
	"github.com/tidwall/gjson"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/object"
)

// storedObject is kept as text, which takes a fifth of the memory of its value. The value lasts until the next collection.
type storedObject struct {
	namespace, name, text string
	keys                  []indexKey
	converted             atomic.Pointer[weak.Pointer[values.Map]]
}

// indexKey is the index of a path among the lookup's, and a value there.
type indexKey struct {
	path  int
	value string
}

func (s *LookupSet) cutDown(whole gjson.Result) *storedObject {
	text := string(s.lookup.Fields.Append(nil, whole))
	if strings.Contains(text, `"managedFields"`) || strings.Contains(text, PatchesAnnotation) {
		text = withoutRecords(text)
	}
	metadata := gjson.Get(text, "metadata")
	o := &storedObject{namespace: metadata.Get("namespace").Str, name: metadata.Get("name").Str, text: text}
	for i, path := range s.lookup.Paths {
		eachValueAt(whole, path, func(value any) { o.keys = append(o.keys, newIndexKey(i, value)) })
	}
	slices.SortFunc(o.keys, func(a, b indexKey) int { return cmp.Or(a.path-b.path, strings.Compare(a.value, b.value)) })
	o.keys = slices.Compact(o.keys)
	return o
}

// withoutRecords drops what only records who wrote the object, as is done for params.
func withoutRecords(text string) string {
	var content object.Map
	_ = utiljson.Unmarshal([]byte(text), &content) // It was cut from valid JSON.
	delete(object.Child(content, "metadata"), "managedFields")
	encoded, _ := json.Marshal(WithoutPatchesAnnotation(content))
	return string(encoded)
}

// eachValueAt visits the scalars at a dotted path. It looks through lists, and a key may have dots in it, as labels do.
func eachValueAt(at gjson.Result, path string, visit func(any)) {
	switch {
	case at.IsArray():
		for _, item := range at.ForEach {
			eachValueAt(item, path, visit)
		}
	case at.IsObject():
		for key, child := range at.ForEach {
			if rest, found := strings.CutPrefix(path, key.Str); found && key.Str != "" && (rest == "" || rest[0] == '.') {
				eachValueAt(child, strings.TrimPrefix(rest, "."), visit)
			}
		}
	case path == "" && at.Type != gjson.Null:
		visit(values.FromValidJSON(at.Raw).Value())
	}
}

// newIndexKey tells values apart as CEL's == does: 80 equals 80.0, and not "80".
func newIndexKey(path int, value any) indexKey {
	switch value := value.(type) {
	case string:
		return indexKey{path, `"` + value}
	case int64:
		return indexKey{path, strconv.FormatInt(value, 10)}
	case float64:
		return indexKey{path, strconv.FormatFloat(value, 'f', -1, 64)}
	}
	return indexKey{path, strconv.FormatBool(value == true)}
}

// isLike reports whether no lookup can tell two versions of an object apart. Either may be nil.
func (o *storedObject) isLike(other *storedObject) bool {
	return o == other || o != nil && other != nil && o.text == other.text && slices.Equal(o.keys, other.keys)
}

func (o *storedObject) compare(other *storedObject) int {
	return cmp.Or(strings.Compare(o.namespace, other.namespace), strings.Compare(o.name, other.name))
}

func (o *storedObject) value() ref.Val {
	if known := o.converted.Load(); known != nil {
		if m := known.Value(); m != nil {
			return m
		}
	}
	m := values.FromValidJSON(o.text).(*values.Map)
	o.converted.Store(new(weak.Make(m)))
	return m
}
