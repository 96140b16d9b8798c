package cel

import (
	"slices"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/runtime/schema"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
)

// Lookup is some objects that expressions can look up, and what they read of them.
type Lookup struct {
	Resource schema.GroupVersionResource
	// Namespace and Name are empty unless they are constants.
	Namespace, Name string
	Fields          *Fields
	// Paths are those that Where searches, in order.
	Paths []string
}

// Includes reports whether the objects of a namespace and name are among the lookup's. An empty one stands for all.
func (l Lookup) Includes(resource schema.GroupVersionResource, namespace, name string) bool {
	return l.Resource == resource && (l.Namespace == "" || l.Namespace == namespace) && (l.Name == "" || l.Name == name)
}

// Serves reports whether objects that are kept for l have the fields and the indexes that other needs.
func (l Lookup) Serves(other Lookup) bool {
	return l.Fields.Covers(other.Fields) && !slices.ContainsFunc(other.Paths, func(path string) bool { return !slices.Contains(l.Paths, path) })
}

// With returns l with other's fields and paths too.
func (l Lookup) With(other Lookup) Lookup {
	fields := &Fields{}
	fields.Add(l.Fields)
	fields.Add(other.Fields)
	l.Fields, l.Paths = fields, slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Paths, other.Paths))))
	return l
}

// LookupsOf lists what some expressions and their variables look up. No lookup includes another. A nil expression is passed over.
func LookupsOf(variables []Variable, expressions []*Expression) []Lookup {
	t := &tracer{fields: map[schema.GroupVersionResource]*Fields{}, variables: map[string][]origin{}}
	for _, v := range variables {
		if v.Expression != nil {
			t.variables[v.Name] = union(t.variables[v.Name], t.trace(v.Expression.tree))
		}
	}
	for _, v := range variables { // With a name that is defined twice, an earlier variable can read a later one.
		if slices.ContainsFunc(variables, func(other Variable) bool { return other.Name == v.Name && other.Expression != v.Expression }) {
			readWhole(t.variables[v.Name])
		}
	}
	for _, e := range expressions {
		if e != nil {
			readWhole(t.trace(e.tree))
		}
	}
	if t.lost {
		for _, fields := range t.fields {
			fields.whole = true
		}
	}
	return t.lookups
}

// tracer follows looked-up objects through expressions, to see which of their fields are read.
// Where it cannot follow a value, all of that value counts as read.
type tracer struct {
	lookups   []Lookup
	fields    map[schema.GroupVersionResource]*Fields
	variables map[string][]origin
	locals    []binding
	// lost is set when `variables` is used as a value, through which anything can be reached.
	lost bool
}

// origin says that a value may be some part of a looked-up object, within a number of lists that the expression made.
type origin struct {
	*Fields
	lists int
	// listed marks the result of resource.List, whose only field is the list.
	listed bool
}

type binding struct {
	name    string
	origins []origin
}

// maxOrigins keeps a chain of conditionals from doubling them again and again.
const maxOrigins = 32

func union(a, b []origin) []origin {
	all := slices.Clone(a)
	for _, o := range b {
		if !slices.Contains(all, o) {
			all = append(all, o)
		}
	}
	if len(all) > maxOrigins {
		return readWhole(all)
	}
	return all
}

// readWhole returns nothing, since whatever is computed from a whole value needs no more of it.
func readWhole(origins []origin) []origin {
	for _, o := range origins {
		o.whole = true
	}
	return nil
}

func (t *tracer) trace(s *syntax) (origins []origin) {
	switch s.form {
	case literalForm:
		return nil
	case identForm:
		return t.ident(s.name)
	case selectForm:
		return t.selection(s)
	case hasForm:
		t.selection(s)
		return nil
	case loopForm:
		return t.loop(s)
	case listForm:
		for _, entry := range s.args {
			origins = union(origins, t.trace(entry.args[0]))
		}
		for i := range origins {
			origins[i].lists++
		}
		return origins
	case callForm:
		return t.call(s)
	}
	return t.readAll(s.args)
}

func (t *tracer) readAll(args []*syntax) []origin {
	for _, arg := range args {
		readWhole(t.trace(arg))
	}
	return nil
}

func (t *tracer) local(name string) (origins []origin, found bool) {
	for _, b := range slices.Backward(t.locals) {
		if b.name == name {
			return b.origins, true
		}
	}
	return nil, false
}

func (t *tracer) ident(name string) []origin {
	origins, found := t.local(name)
	t.lost = t.lost || !found && (name == plugincel.VariableVarName || name == "."+plugincel.VariableVarName)
	return origins
}

func (t *tracer) selection(s *syntax) (origins []origin) {
	key, isField := s.args[1].value.(types.String)
	if _, shadowed := t.local(plugincel.VariableVarName); s.args[0].isIdent(plugincel.VariableVarName) && !shadowed {
		if of, known := t.variables[string(key)]; known {
			return of
		}
	}
	of := t.trace(s.args[0])
	if !isField {
		t.readAll(s.args[1:])
		return items(of)
	}
	for _, o := range of {
		if o.listed {
			origins = append(origins, origin{Fields: o.Fields, lists: 1})
		} else {
			origins = append(origins, origin{Fields: o.key(string(key))})
		}
	}
	return origins
}

// items are those of a list, or the values of a map, which is then read whole.
func items(of []origin) (origins []origin) {
	for _, o := range of {
		switch {
		case o.lists > 0:
			o.lists--
		case o.listed:
			o = origin{Fields: o.Fields, lists: 1}
		default:
			o.counted = true
			o = origin{Fields: o.item()}
		}
		origins = append(origins, o)
	}
	return origins
}

// loop relies on the macros using their accumulator only to add to it, or to give a value a name.
func (t *tracer) loop(s *syntax) []origin {
	item, initial, outer := items(t.trace(s.args[0])), t.trace(s.args[1]), len(t.locals)
	defer func() { t.locals = t.locals[:outer] }()
	t.locals = append(t.locals, binding{s.names[0], item}, binding{s.names[1], item}, binding{s.names[accumulator], initial})
	t.readAll(s.args[2:3])
	accumulated := union(initial, t.trace(s.args[3]))
	t.locals = append(t.locals[:outer], binding{s.names[accumulator], accumulated})
	return t.trace(s.args[4])
}

func (t *tracer) call(s *syntax) []origin {
	switch s.name {
	case Get, List, Where:
		t.readAll(s.args)
		return t.lookup(s)
	case operators.Conditional:
		t.readAll(s.args[:1])
		return union(t.trace(s.args[1]), t.trace(s.args[2]))
	case operators.Add, "or", "orValue":
		return union(t.trace(s.args[0]), t.trace(s.args[1]))
	case overloads.TypeConvertDyn, "value", "optional.of":
		return t.trace(s.args[0])
	case "first", "last":
		return items(t.trace(s.args[0]))
	case overloads.Size:
		items(t.trace(s.args[0]))
		return nil
	case "hasValue":
		t.trace(s.args[0])
		return nil
	}
	return t.readAll(s.args)
}

// lookup notes a call. All of a policy's lookups of one resource share their Fields, so any of them can answer for another.
func (t *tracer) lookup(s *syntax) []origin {
	literal := func(i int) string {
		text, _ := s.args[i].value.(types.String)
		return string(text)
	}
	l := Lookup{Resource: resourceOf(literal(1), literal(2))}
	if t.fields[l.Resource] == nil {
		t.fields[l.Resource] = &Fields{}
		metadata := t.fields[l.Resource].key("metadata")
		metadata.key("namespace")
		metadata.key("name")
	}
	l.Fields = t.fields[l.Resource]
	result := origin{Fields: l.Fields, listed: s.name == List}
	switch s.name {
	case Where:
		l.Paths, result.lists = []string{literal(3)}, 1
	case Get:
		l.Namespace, l.Name = literal(3), literal(4)
	default:
		l.Namespace = literal(3)
		if len(s.args) == 5 {
			l.Fields.key("metadata").key("labels").whole = true
		}
	}
	t.add(l)
	return []origin{result}
}

func (t *tracer) add(l Lookup) {
	for i, wider := range t.lookups {
		if wider.Includes(l.Resource, l.Namespace, l.Name) {
			t.lookups[i].Paths = wider.With(l).Paths
			return
		}
	}
	t.lookups = append(slices.DeleteFunc(t.lookups, func(other Lookup) bool { return l.Includes(other.Resource, other.Namespace, other.Name) }), l)
}
