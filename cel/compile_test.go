package cel

import (
	"reflect"
	"strings"
	"testing"

	apiservercel "k8s.io/apiserver/pkg/cel"
)

func mustCompile(t testing.TB, source string, variables ...Variable) *Expression {
	t.Helper()
	e, err := Compile(source, Anything, Options{Params: true, Variables: variables})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestCompileRefuses(t *testing.T) {
	count := []Variable{{"count", mustCompile(t, "1")}}
	for _, c := range []struct {
		source  string
		yield   Yield
		options Options
		kind    apiservercel.ErrorType
		detail  string
		issues  []Issue
	}{
		{"true &&\n  params.on", Bool, Options{}, apiservercel.ErrorTypeInvalid, "compilation failed: ", []Issue{{2, 3, "undeclared reference to 'params' (in container '')"}}},
		{"variables.count == 'a'", Bool, Options{Variables: count}, apiservercel.ErrorTypeInvalid, "compilation failed: ", []Issue{{1, 17, "found no matching overload for '_==_' applied to '(int, string)'"}}},
		{"variables.count == 1", Bool, Options{}, apiservercel.ErrorTypeInvalid, "compilation failed: ", []Issue{{1, 10, "undefined field 'count'"}}},
		{"object.on", Bool, Options{}, apiservercel.ErrorTypeInvalid, "must evaluate to bool but got dyn", nil},
		{"1", StringOrNull, Options{}, apiservercel.ErrorTypeInvalid, "must evaluate to one of [string null_type] but got int", nil},
		{"int('x') == 1", Bool, Options{}, apiservercel.ErrorTypeInternal, "program instantiation failed: type conversion error from 'string' to 'int'", nil},
		{"[?object.a, object.b]", Anything, Options{}, apiservercel.ErrorTypeInternal, "unexpected compilation error: ", nil},
	} {
		_, err := Compile(c.source, c.yield, c.options)
		if err == nil || err.Type != c.kind || !strings.HasPrefix(err.Detail, c.detail) || !reflect.DeepEqual(err.Issues, c.issues) {
			t.Errorf("%s: got %#v", c.source, err)
		}
	}
}

func TestNewestLibrariesAreForStoredExpressions(t *testing.T) {
	const source = "[1].includes(1)"
	if _, err := Compile(source, Bool, Options{}); err == nil {
		t.Error("a new expression may use includes()")
	}
	if _, err := Compile(source, Bool, Options{Stored: true}); err != nil {
		t.Error(err)
	}
}

func TestTheSameContentIsCompiledOnce(t *testing.T) {
	number, text := Variable{"v", mustCompile(t, "1")}, Variable{"v", mustCompile(t, "'a'")}
	if first := mustCompile(t, "object.a", number); first != mustCompile(t, "object.a", text) {
		t.Error("variables that it does not read made another expression")
	}
	if first := mustCompile(t, "variables.v", number); first == mustCompile(t, "variables.v", text) {
		t.Error("an expression was reused with a variable of another type")
	}
}

func TestOnlyGeneratorsMixTypes(t *testing.T) {
	const mixed = "{'name': object.metadata.name, 'ports': [53, 'dns']}"
	for yield, compiles := range map[Yield]bool{Manifest: true, Data: true, Anything: false} {
		if _, err := Compile(mixed, yield, Options{}); (err == nil) != compiles {
			t.Errorf("yield %d: %v", yield, err)
		}
	}
	if _, err := Compile("['a', 1]", Data, Options{}); err == nil || !strings.Contains(err.Detail, "but got list(dyn)") {
		t.Errorf("a list as data: %v", err)
	}
}
