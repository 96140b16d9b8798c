package migrate

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// precedence is how tightly the outermost operator of an expression binds.
type precedence int

const (
	conditional precedence = iota
	disjunction
	conjunction
	relation
	additive
	multiplicative
	unary
	member
)

// expr is the text of a CEL expression. The zero expr is true.
// The functions that combine expressions drop what is redundant, so a translation can state every case and still read well.
type expr struct {
	text       string
	precedence precedence
	// operands are those of a && or a ||.
	operands []expr
	// opposite is the negation, where that can be written without a !.
	opposite *expr
}

var (
	always = expr{}
	never  = atom("false")
)

// atom is an expression that never needs brackets.
func atom(text string) expr { return expr{text: text, precedence: member} }

// handwritten is an expression of unknown form.
func handwritten(text string) expr { return expr{text: strings.TrimSpace(text)} }

func truth(holds bool) expr {
	if holds {
		return always
	}
	return never
}

func (e expr) isTrue() bool       { return e.text == "" }
func (e expr) isFalse() bool      { return e.text == never.text }
func (e expr) is(other expr) bool { return e.text == other.text }

func (e expr) String() string { return e.within(conditional) }

// within gives the text for a place that needs at least some precedence.
func (e expr) within(least precedence) string {
	switch {
	case e.isTrue():
		return "true"
	case e.precedence < least:
		return "(" + e.text + ")"
	}
	return e.text
}

var (
	stringLiteral = regexp.MustCompile(`\br'[^']*'|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`)
	// identifiers also takes the fields of variables, but no other field.
	identifiers = regexp.MustCompile(`[.?]?(?:variables\.)?\w+`)
)

// mentions reports whether an expression reads one of some names, such as object or variables.limit.
func mentions(text string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return name != "" && strings.Contains(text, name) }) &&
		slices.ContainsFunc(identifiers.FindAllString(stringLiteral.ReplaceAllString(text, "''"), -1), func(found string) bool {
			first, _, _ := strings.Cut(found, ".")
			return slices.Contains(names, found) || first != "" && slices.Contains(names, first)
		})
}

func quote(text string) expr {
	quoted := strconv.Quote(text)
	switch {
	case strings.Contains(text, "'") || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return atom(quoted)
	case strings.Contains(text, `\`):
		return atom("r'" + text + "'")
	}
	return atom("'" + text + "'")
}

func commas(items []expr) string { return strings.Join(each(items, expr.String), ", ") }

func listOf(items ...expr) expr { return atom("[" + commas(items) + "]") }

func call(function string, args ...expr) expr { return atom(function + "(" + commas(args) + ")") }

func (e expr) call(method string, args ...expr) expr {
	return call(e.within(member)+"."+method, args...)
}

func (e expr) index(key expr) expr { return atom(e.within(member) + "[" + key.String() + "]") }

var oppositeRelations = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

func relate(left expr, operator string, right expr) expr {
	with := func(operator string) expr {
		return expr{text: left.within(additive) + " " + operator + " " + right.within(additive), precedence: relation}
	}
	e := with(operator)
	if opposite, exists := oppositeRelations[operator]; exists {
		e.opposite = new(with(opposite))
	}
	return e
}

func compute(left expr, operator string, right expr) expr {
	level := multiplicative
	if operator == "+" || operator == "-" {
		level = additive
	}
	return expr{text: left.within(level) + " " + operator + " " + right.within(level+1), precedence: level}
}

// sum adds numbers, or joins strings or lists. There must be at least one.
func sum(terms ...expr) expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return expr{text: strings.Join(each(terms, func(term expr) string { return term.within(additive) }), " + "), precedence: additive}
}

func ternary(when, then, otherwise expr) expr {
	switch {
	case when.isTrue() || then.is(otherwise):
		return then
	case when.isFalse():
		return otherwise
	case strings.HasPrefix(when.text, "!") && when.precedence == unary:
		return ternary(not(when), otherwise, then)
	}
	return expr{text: when.within(disjunction) + " ? " + then.within(disjunction) + " : " + otherwise.String()}
}

func each[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
