package patch

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/object"
)

// json-patch works on text, and its time grows with the document's length times its depth. So it is given
// an excerpt: only the keys that the patch names. Each object in it has one more key, the marker,
// whose number leads back to the original. The marker is random, so no request can hold it.
var marker = rand.Text()[:16]

type excerpt struct {
	text    []byte
	sources []source
	err     error
}

type source struct {
	object map[string]any
	shown  []string
}

// route is what is left of a JSON pointer. A step that reads its target needs the whole of it.
type route struct {
	keys  []string
	whole bool
}

var unescaper = strings.NewReplacer("~1", "/", "~0", "~")

func newRoute(pointer string, whole bool) route {
	keys := strings.Split(pointer, "/")[1:]
	for i, key := range keys {
		if strings.Contains(key, "~") {
			keys[i] = unescaper.Replace(key)
		}
	}
	return route{keys, whole}
}

func (e *excerpt) cut(object map[string]any, steps []step) ([]byte, error) {
	routes := make([]route, 0, len(steps))
	for _, s := range steps {
		routes = append(routes, newRoute(s.path, s.op == "test"))
		if s.from != "" {
			routes = append(routes, newRoute(s.from, true))
		}
	}
	e.text = make([]byte, 0, 512)
	e.write(object, routes)
	return e.text, e.err
}

func (e *excerpt) write(v any, routes []route) {
	if !slices.ContainsFunc(routes, func(r route) bool { return r.whole && len(r.keys) == 0 }) {
		switch v := v.(type) {
		case map[string]any:
			e.writeObject(v, routes)
			return
		case []any:
			if v != nil {
				e.writeList(v, routes)
				return
			}
		}
	}
	encoded, err := json.Marshal(v)
	e.text = append(e.text, encoded...)
	if err != nil {
		e.err = err
	}
}

func (e *excerpt) writeObject(object map[string]any, routes []route) {
	below := map[string][]route{}
	var shown []string
	for _, r := range routes {
		if len(r.keys) == 0 {
			continue
		}
		key := r.keys[0]
		if _, ok := object[key]; ok {
			if below[key] == nil {
				shown = append(shown, key)
			}
			below[key] = append(below[key], route{r.keys[1:], r.whole})
		}
	}
	e.text = append(append(append(e.text, `{"`...), marker...), `":`...)
	e.text = strconv.AppendInt(e.text, int64(len(e.sources)), 10)
	e.sources = append(e.sources, source{object, shown})
	for _, key := range shown {
		e.text = append(append(append(e.text, ','), *quoted(key)...), ':')
		e.write(object[key], below[key])
	}
	e.text = append(e.text, '}')
}

// writeList shows every element along every route, since one step can shift the indexes that the next one uses.
func (e *excerpt) writeList(list []any, routes []route) {
	var below []route
	seen := map[string]bool{}
	for _, r := range routes {
		if len(r.keys) == 0 {
			continue
		}
		if id := strings.Join(r.keys[1:], marker) + marker + strconv.Itoa(len(r.keys)) + strconv.FormatBool(r.whole); !seen[id] {
			seen[id], below = true, append(below, route{r.keys[1:], r.whole})
		}
	}
	e.text = append(e.text, '[')
	for i, item := range list {
		if i > 0 {
			e.text = append(e.text, ',')
		}
		e.write(item, below)
	}
	e.text = append(e.text, ']')
}

var documents = sync.Pool{New: func() any { return new(values.Document) }}

// paste puts a patched excerpt back together with what was left out.
func (e *excerpt) paste(patched []byte) (map[string]any, error) {
	document := documents.Get().(*values.Document)
	defer documents.Put(document)
	defer document.Reset()
	root, err := document.ParseWhole(patched)
	if err != nil {
		return nil, err
	}
	object, ok := e.read(document, root).(map[string]any)
	if !ok {
		return nil, ErrMalformed
	}
	return object, nil
}

func (e *excerpt) read(document *values.Document, v *values.Node) any {
	switch {
	case v.IsList():
		list := make([]any, v.Len())
		for i := range list {
			list[i] = e.read(document, v.Item(i))
		}
		return list
	case v.IsObject():
		if number := v.Get(marker); number != nil {
			return e.readObject(document, v, e.sources[number.Int()])
		}
		return e.readObject(document, v, source{object: map[string]any{}})
	}
	return values.Native(document.Value(v))
}

func (e *excerpt) readObject(document *values.Document, patched *values.Node, from source) map[string]any {
	object, copied := from.object, false
	own := func() map[string]any {
		if !copied {
			object, copied = maps.Clone(object), true
		}
		return object
	}
	kept := 0
	patched.EachField(func(name []byte, v *values.Node) {
		if string(name) == marker {
			return
		}
		now := e.read(document, v)
		old, existed := from.object[string(name)]
		if existed {
			kept++
		}
		if !existed || !unchanged(old, now) {
			own()[string(name)] = now
		}
	})
	if kept < len(from.shown) {
		for _, key := range from.shown {
			if patched.Get(key) == nil {
				delete(own(), key)
			}
		}
	}
	return object
}

// unchanged also sees through a list that was rebuilt from the same elements.
func unchanged(old, now any) bool {
	before, wasList := old.([]any)
	after, isList := now.([]any)
	return object.Same(old, now) || (wasList && isList && len(after) > 0 && slices.EqualFunc(before, after, unchanged))
}
