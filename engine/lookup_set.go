package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"

	"github.com/google/cel-go/common/types/ref"
	"github.com/tidwall/gjson"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/object"
)

// LookupSet holds the objects of one cel.Lookup, cut down to the fields that it reads. It is safe for concurrent use.
type LookupSet struct {
	Changes
	lookup     cel.Lookup
	namespaced bool
	// watched is set when a cluster's changes arrive in the set, so that it is worth waiting for one.
	watched    bool
	generation atomic.Uint64 // It counts the changes.

	mutex      sync.Mutex
	namespaces map[string][]*storedObject // Each is in order of name.
	index      map[indexKey][]*storedObject
	// lists are the answers to List by namespace. They keep their values alive, so that a change converts only one object.
	lists  map[string]*listing
	writes []*expectedWrite
}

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

type listing struct {
	once    sync.Once
	objects []*storedObject
	items   []ref.Val
	stale   bool
}

// NewLookupSet returns an empty set.
func NewLookupSet(lookup cel.Lookup, namespaced, watched bool) *LookupSet {
	return &LookupSet{
		lookup: lookup, namespaced: namespaced, watched: watched,
		namespaces: map[string][]*storedObject{}, index: map[indexKey][]*storedObject{}, lists: map[string]*listing{},
	}
}

// Put adds or replaces an object, given as JSON. It keeps none of the bytes.
func (s *LookupSet) Put(text []byte) {
	whole := gjson.Parse(unsafe.String(unsafe.SliceData(text), len(text)))
	o := s.cutDown(whole)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.replace(o.namespace, o.name, o)
	s.settleWrites(o.namespace, o.name, func(w *expectedWrite) bool { return w.isDoneIn(whole.Get("metadata")) })
}

// Delete removes an object, if it is there.
func (s *LookupSet) Delete(namespace, name string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.replace(namespace, name, nil)
	s.settleWrites(namespace, name, func(w *expectedWrite) bool { return w.before != nil })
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

func (s *LookupSet) get(namespace, name string) *storedObject {
	all := s.namespaces[namespace]
	if i, found := slices.BinarySearchFunc(all, &storedObject{namespace: namespace, name: name}, (*storedObject).compare); found {
		return all[i]
	}
	return nil
}

// replace deletes an object for a nil one.
func (s *LookupSet) replace(namespace, name string, o *storedObject) {
	old := s.get(namespace, name)
	if old.isLike(o) {
		return
	}
	var keys []indexKey
	if old != nil {
		keys = slices.Clip(old.keys)
		removeFrom(s.namespaces, namespace, old)
		for _, key := range old.keys {
			removeFrom(s.index, key, old)
		}
	}
	if o != nil {
		keys = append(keys, o.keys...)
		insertInto(s.namespaces, strings.Clone(namespace), o)
		for _, key := range o.keys {
			insertInto(s.index, key, o)
		}
	}
	for _, listed := range []string{"", namespace} {
		if l := s.lists[listed]; l != nil {
			l.stale = true
		}
	}
	if s.namespaces[namespace] == nil {
		delete(s.lists, namespace)
	}
	s.generation.Add(1)
	s.changed(namespace, name, keys...)
}

func insertInto[K comparable](sorted map[K][]*storedObject, key K, o *storedObject) {
	i, _ := slices.BinarySearchFunc(sorted[key], o, (*storedObject).compare)
	sorted[key] = slices.Insert(sorted[key], i, o)
}

func removeFrom[K comparable](sorted map[K][]*storedObject, key K, o *storedObject) {
	i, _ := slices.BinarySearchFunc(sorted[key], o, (*storedObject).compare)
	sorted[key] = slices.Delete(sorted[key], i, i+1)
	if len(sorted[key]) == 0 {
		delete(sorted, key)
	}
}

// find converts the objects outside the lock, so that a large answer holds up neither the watch nor other requests.
func (s *LookupSet) find(q cel.Query) []ref.Val {
	if q.Method == cel.List {
		return s.list(q.Namespace)
	}
	var found []*storedObject
	s.mutex.Lock()
	if q.Method == cel.Where {
		found = slices.Clone(s.index[s.keyOf(q)])
	} else if o := s.get(q.Namespace, q.Name); o != nil {
		found = []*storedObject{o}
	}
	s.mutex.Unlock()
	return each(found, (*storedObject).value)
}

func (s *LookupSet) keyOf(q cel.Query) indexKey {
	return newIndexKey(slices.Index(s.lookup.Paths, q.Path), q.Value)
}

func (s *LookupSet) list(namespace string) []ref.Val {
	s.mutex.Lock()
	l := s.lists[namespace]
	if l == nil || l.stale {
		l = &listing{objects: slices.Clone(s.namespaces[namespace])}
		if namespace == "" && s.namespaced {
			for _, name := range slices.Sorted(maps.Keys(s.namespaces)) {
				l.objects = append(l.objects, s.namespaces[name]...)
			}
		}
		delete(s.lists, namespace)
		if len(l.objects) > 0 { // A request can name any namespace, so an empty answer is not kept.
			s.lists[namespace] = l
		}
	}
	s.mutex.Unlock()
	l.once.Do(func() { l.items, l.objects = each(l.objects, (*storedObject).value), nil })
	return l.items
}
