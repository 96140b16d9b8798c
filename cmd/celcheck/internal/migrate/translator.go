package migrate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies/kinds"
)

// maxSteps bounds the work on one rule. It is far above what any rule in Kyverno's library takes.
const maxSteps = 500_000

// translator turns the parts of one rule into CEL. After an error it goes on with nulls, and keeps only the first.
type translator struct {
	*installation
	selector
	// kinds are those that the rule matches. A nil one stands for any kind.
	kinds      []*kinds.Kind
	operations []v1.OperationType
	mutating   bool
	// mayUseParams is set when the policy has no params of its own, and can have some.
	mayUseParams bool
	// namespace is that of a namespaced policy.
	namespace string
	// hasFreeNames is set when an object's name may hold wildcards, as a ClusterRole's may.
	hasFreeNames bool
	// mixedLiterals is set where a list or map may hold values of different types.
	mixedLiterals bool

	scope scope
	// holes are the values of the variables in strings, which mark has replaced by markers.
	holes []value
	// required holds unless something that Kyverno has evaluated so far ends in an error.
	required expr
	bound    []string

	variables   []v1.Variable
	paramRef    *v1.ParamRef
	differences []string

	place string
	steps int
	err   error
}

// scope is what the names in a query stand for.
type scope struct {
	// object and oldObject name CEL's variables. They are empty for null.
	object, oldObject string
	names             map[string]func() value
	// subject is what a pattern is matched against, if that is not the object.
	subject *value
	// elements has the element of each foreach, by the code that reads it from the object.
	elements map[string]value
	depth    int
}

// placedError is a reason to leave something out, with the path of the field that causes it.
type placedError struct{ place, message string }

func (e placedError) Error() string { return e.message }

func (t *translator) refuse(format string, args ...any) value {
	if t.err == nil {
		t.err = placedError{t.place, fmt.Sprintf(format, args...)}
	}
	return null
}

func (t *translator) unsupported(construct string) value {
	return t.refuse("%s has no exact translation", construct)
}

func (t *translator) differs(difference string) {
	if !slices.Contains(t.differences, difference) {
		t.differences = append(t.differences, difference)
	}
}

// step reports whether to go on.
func (t *translator) step() bool {
	t.steps++
	if t.steps > maxSteps {
		t.refuse("it is too complex to translate: split it")
	}
	return t.err == nil
}

// at moves to a field below the present one, until the result is called.
func (t *translator) at(format string, args ...any) (leave func()) {
	outer := t.place
	t.place += fmt.Sprintf(format, args...)
	return func() { t.place = outer }
}

// requiring gives the condition under which all that a function has Kyverno evaluate ends without an error.
func (t *translator) requiring(f func()) expr {
	outer := t.required
	t.required = always
	f()
	inner := t.required
	t.required = outer
	return inner
}

// define gives a name a meaning for the rest of the scope.
func (t *translator) define(name string, get func() value) {
	t.scope.names = maps.Collect(maps.All(t.scope.names))
	t.scope.names[name] = get
}

// bind reserves a name for a loop's variable.
func (t *translator) bind(hint string) (name string, release func()) {
	if slices.Contains(reservedWords, hint) || hint == "" {
		hint = "item"
	}
	name = hint
	for i := 2; slices.Contains(t.bound, name); i++ {
		name = fmt.Sprint(hint, i)
	}
	t.bound = append(t.bound, name)
	return name, func() { t.bound = t.bound[:len(t.bound)-1] }
}

var wordBreak = regexp.MustCompile(`[^A-Za-z0-9]+(.?)`)

// named makes a variable of an expression, unless it depends on a loop.
func (t *translator) named(hint string, e expr) expr {
	if mentions(e.text, t.bound...) {
		return e
	}
	hint = wordBreak.ReplaceAllStringFunc(hint, func(found string) string { return strings.ToUpper(wordBreak.ReplaceAllString(found, "$1")) })
	if !fieldName.MatchString(hint) || slices.Contains(reservedWords, hint) {
		hint = "the" + strings.ToUpper(hint[:min(1, len(hint))]) + hint[min(1, len(hint)):]
	}
	name, text := hint, format(e)
	for i := 2; ; i++ {
		taken := slices.IndexFunc(t.variables, func(v v1.Variable) bool { return v.Name == name })
		if taken < 0 {
			t.variables = append(t.variables, v1.Variable{Name: name, Expression: text})
		}
		if taken < 0 || t.variables[taken].Expression == text {
			return atom("variables." + name)
		}
		name = fmt.Sprint(hint, i)
	}
}
