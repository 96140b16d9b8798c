package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/google/cel-go/common/types/ref"
	"github.com/tidwall/gjson"

	"github.com/celgate/celgate/cel"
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
