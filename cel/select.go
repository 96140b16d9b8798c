package cel

import (
	"strconv"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/celgate/celgate/cel/values"
)

// cel-go calls a name, a selection, an index, has() and ?: an attribute, and charges for the whole of one:
// 1 for reading it, unless it is a has() or a ?:, and 1 for each step that it takes.
func (s *syntax) isAttribute() bool {
	return s.form == identForm || s.form == selectForm || s.form == hasForm || s.calls(operators.Conditional)
}

func (b *builder) attribute(s *syntax) term {
	base := s
	for base.form == selectForm || base.form == hasForm {
		base = base.args[0]
	}
	conditional := base.calls(operators.Conditional)
	switch {
	case s.form == hasForm && conditional:
		return b.decline() // cel-go charges this -1.
	case s.form == hasForm:
		return b.presence(b.resolve(s, nil))
	case conditional:
		return b.resolve(s, nil).plus(0)
	}
	return b.resolve(s, nil).plus(1)
}

// resolve plans s followed by steps, leaving out the charge for reading an attribute.
func (b *builder) resolve(s *syntax, steps []step) term {
	switch {
	case s.form == identForm:
		return b.ident(s.name, steps)
	case s.form == selectForm || s.form == hasForm:
		return b.resolve(s.args[0], append([]step{b.step(s)}, steps...))
	case s.calls(operators.Conditional):
		return b.conditional(s, steps)
	}
	return b.path(b.build(s), true, steps)
}

// step is one .field, .?field, [key] or [?key].
type step struct {
	key            term
	field          string
	isField        bool // The key is a constant string.
	optional, test bool
}

func (b *builder) step(s *syntax) step {
	out := step{key: b.resolve(s.args[1], nil), optional: s.optional, test: s.form == hasForm}
	if field, ok := out.key.constant.(types.String); ok {
		out.field, out.isField = string(field), true
	}
	return out
}

func (s *step) plainField() bool { return s.isField && !s.optional && !s.test && s.key.cost == 0 }

// missingField is an error that is put into words only if no `&&` or `||` absorbs it.
type missingField step

func (m *missingField) Error() string { return "no such key: " + m.field }

// path is a value followed by steps.
type path struct {
	root    term
	unwraps bool // An optional root is looked into, unlike an optional met on the way.
	steps   []step
}

func (b *builder) path(root term, unwraps bool, steps []step) term {
	if len(steps) == 0 {
		return root
	}
	p := &path{root, unwraps, steps}
	name, operands := strconv.AppendBool([]byte("path "), unwraps), append(make([]term, 0, len(steps)+1), root)
	for _, s := range steps {
		name, operands = strconv.AppendBool(strconv.AppendBool(name, s.optional), s.test), append(operands, s.key)
	}
	return b.add(recipe{name: string(name), operands: operands, node: node{path: p, run: p.value}})
}

func (p *path) value(f *Frame) ref.Val {
	v, optional := p.walk(f)
	switch {
	case !optional:
		return v
	case v == nil:
		return types.OptionalNone
	}
	return types.OptionalOf(v)
}

// walk returns an optional result unwrapped, as nil when it is empty, which saves building most optionals.
func (p *path) walk(f *Frame) (v ref.Val, optional bool) {
	v = p.root.eval(f)
	switch root := v.(type) {
	case *types.Err:
		return v, false
	case *types.Optional:
		if p.unwraps && !root.HasValue() {
			return nil, true
		} else if p.unwraps {
			v, optional = root.GetValue(), true
		}
	}
	for i := range p.steps {
		s := &p.steps[i]
		optional = optional || s.optional
		if m, ok := v.(*values.Map); ok && s.isField {
			f.cost += s.key.cost
			v = m.Field(s.field)
			if v == nil && !optional && !s.test {
				v = types.WrapErr((*missingField)(s))
			}
		} else {
			v = s.index(f, v, optional || s.test)
		}
		failed := isError(v)
		if optional && (v == nil || failed) {
			return v, !failed // An optional step is charged only when it finds something.
		}
		f.cost++
		if failed {
			return v, false
		}
		if s.test && !optional {
			v = types.Bool(v != nil)
		}
	}
	return v, optional
}

var qualifiers = interpreter.NewAttributeFactory(nil, types.DefaultTypeAdapter, nil)

// index takes any other step. It returns nil for a key that is absent and may be.
func (s *step) index(f *Frame, operand ref.Val, mayBeAbsent bool) ref.Val {
	key := s.key.eval(f)
	if isError(key) {
		return key
	}
	switch operand := operand.(type) {
	case *values.Map:
		if v, ok := operand.Find(key); ok {
			return v
		}
	case traits.Lister:
		if i, ok := key.(types.Int); ok && i >= 0 && int(i) < values.Len(operand) {
			return operand.Get(key)
		}
	}
	if t, ok := operand.Type().(*types.Type); !ok || t.Kind() == types.StructKind {
		panic(declined) // How cel-go reads a struct's field depends on its static type.
	}
	var found any
	present := true
	qualifier, err := qualifiers.NewQualifier(nil, 0, key, false)
	if err == nil && mayBeAbsent {
		found, present, err = qualifier.QualifyIfPresent(nil, operand, false)
	} else if err == nil {
		found, err = qualifier.Qualify(nil, operand)
	}
	switch {
	case err != nil:
		return types.WrapErr(err)
	case !present:
		return nil
	}
	return types.DefaultTypeAdapter.NativeToValue(found)
}
