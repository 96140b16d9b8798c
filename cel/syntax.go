package cel

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// syntax is a checked expression with its names resolved, in a fraction of the memory of cel-go's tree and tables.
type syntax struct {
	form     form
	optional bool      // The source was a.?b, a[?b], or the ?x of a literal.
	name     string    // It names the identifier, function or struct type.
	overload string    // It is set for a call when the checker found only one overload.
	value    ref.Val   // It is set for a literal.
	args     []*syntax // A method's receiver comes first.
	names    []string  // They name a struct's fields, or a loop's first, second and accumulator variables.
}

type form uint8

const (
	literalForm form = iota
	identForm
	selectForm // The args are the operand and the key, for fields and indexes alike.
	hasForm    // The args are the operand and the key.
	callForm
	listForm   // The args are an entryForm for each element.
	mapForm    // The args are an entryForm for each key and value.
	structForm // The args are an entryForm for each field.
	entryForm
	loopForm // The args are the range, the initial accumulator, the condition, the step and the result.
)

func simplify(checked *ast.AST, provider types.Provider) *syntax {
	return simplifier{checked, provider}.one(checked.Expr())
}

type simplifier struct {
	checked  *ast.AST
	provider types.Provider
}

func (s simplifier) all(exprs ...ast.Expr) []*syntax {
	out := make([]*syntax, len(exprs))
	for i, e := range exprs {
		out[i] = s.one(e)
	}
	return out
}

func (s simplifier) entry(optional bool, parts ...ast.Expr) *syntax {
	return &syntax{form: entryForm, optional: optional, args: s.all(parts...)}
}

func (s simplifier) one(e ast.Expr) *syntax {
	reference := s.checked.ReferenceMap()[e.ID()]
	switch e.Kind() {
	case ast.IdentKind:
		return s.ident(e, reference)
	case ast.SelectKind:
		if reference != nil { // It is a dotted name, such as authorizer.requestResource.
			return s.ident(e, reference)
		}
		out := &syntax{form: selectForm, args: []*syntax{s.one(e.AsSelect().Operand()), {value: types.String(e.AsSelect().FieldName())}}}
		if e.AsSelect().IsTestOnly() {
			out.form = hasForm
		}
		return out
	case ast.CallKind:
		return s.call(e.AsCall(), reference)
	case ast.ListKind:
		out := &syntax{form: listForm}
		for i, element := range e.AsList().Elements() {
			out.args = append(out.args, s.entry(e.AsList().IsOptional(int32(i)), element))
		}
		return out
	case ast.MapKind:
		out := &syntax{form: mapForm}
		for _, entry := range e.AsMap().Entries() {
			pair := entry.AsMapEntry()
			out.args = append(out.args, s.entry(pair.IsOptional(), pair.Key(), pair.Value()))
		}
		return out
	case ast.StructKind:
		out := &syntax{form: structForm, name: e.AsStruct().TypeName()}
		for _, entry := range e.AsStruct().Fields() {
			field := entry.AsStructField()
			out.names, out.args = append(out.names, field.Name()), append(out.args, s.entry(field.IsOptional(), field.Value()))
		}
		return out
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		return &syntax{
			form:  loopForm,
			names: []string{loop.IterVar(), loop.IterVar2(), loop.AccuVar()},
			args:  s.all(loop.IterRange(), loop.AccuInit(), loop.LoopCondition(), loop.LoopStep(), loop.Result()),
		}
	}
	return &syntax{value: e.AsLiteral()}
}

func (s simplifier) ident(e ast.Expr, reference *ast.ReferenceInfo) *syntax {
	if reference.Value != nil {
		return &syntax{value: reference.Value}
	}
	if s.checked.GetType(e.ID()).Kind() == types.TypeKind {
		if named, ok := s.provider.FindIdent(reference.Name); ok {
			return &syntax{value: named}
		}
	}
	return &syntax{form: identForm, name: reference.Name}
}

func (s simplifier) call(call ast.CallExpr, reference *ast.ReferenceInfo) *syntax {
	args := call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	switch name := call.FunctionName(); name {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return &syntax{form: selectForm, optional: name != operators.Index, args: s.all(args...)}
	}
	out := &syntax{form: callForm, name: call.FunctionName(), args: s.all(args...)}
	if reference != nil && len(reference.OverloadIDs) == 1 {
		out.overload = reference.OverloadIDs[0]
	}
	return out
}

func (s *syntax) calls(function string) bool { return s.form == callForm && s.name == function }

func (s *syntax) isIdent(name string) bool { return s.form == identForm && s.name == name }
