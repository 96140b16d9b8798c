package cel

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/interpreter"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/library"
)

// Yield is the type that an expression must have.
type Yield int

const (
	Anything Yield = iota
	Bool
	String
	StringOrNull
	// A generator's name and data may be dyn, and are then checked when they have a value.
	Name
	Data
	// From here on, the Object and JSONPatch types are in scope.
	ApplyConfiguration
	JSONPatches
	Manifest
)

var yieldTypes = map[Yield][]*types.Type{
	Bool:               {types.BoolType},
	String:             {types.StringType},
	StringOrNull:       {types.StringType, types.NullType},
	Name:               {types.StringType, types.DynType},
	Data:               {types.NewMapType(types.StringType, types.StringType), types.NewMapType(types.StringType, types.DynType), types.NewMapType(types.DynType, types.DynType), types.NewMapType(types.DynType, types.StringType), types.DynType},
	Manifest:           {types.NewObjectType("Object"), types.NewMapType(types.StringType, types.DynType), types.DynType},
	ApplyConfiguration: {types.NewObjectType("Object")},
	JSONPatches:        {types.NewListType(types.NewObjectType("JSONPatch"))},
}

// Options say what an expression may refer to, beside object, oldObject, request and namespaceObject.
type Options struct {
	Params, Authorizer bool
	// NoVariables leaves the name `variables` undeclared, as it is in a matchCondition.
	NoVariables bool
	Variables   []Variable
	// Extended declares `resource`, and the functions that Kubernetes lacks.
	Extended bool
	// Stored allows the newest libraries, which Kubernetes keeps for expressions that it has already accepted.
	Stored bool
	// Version selects the libraries of an expression that is not Stored.
	Version Version
}

// Variable is a named expression. One that did not compile has a nil Expression and counts as dyn.
type Variable struct {
	Name       string
	Expression *Expression
}

func (v Variable) declaredType() *apiservercel.DeclType {
	if v.Expression == nil {
		return apiservercel.DynType
	}
	return v.Expression.declared
}

// Expression is a checked expression. It is immutable, and shared by all policies that spell it alike.
type Expression struct {
	Source string

	declared *apiservercel.DeclType
	checker  *checker
	tree     *syntax
	// tracked is cel-go's program. Few expressions ever need it, and it is large, so it is built on first use.
	tracked, trackedWithOldOr func() (celgo.Program, error)
}

// CompileError says why an expression was refused.
type CompileError struct {
	// Type is Invalid for the author's mistakes and InternalError for what cel-go refuses after checking.
	Type apiservercel.ErrorType
	// Detail is kube-apiserver's text.
	Detail string
	// Issues is empty when the fault is the whole expression's, such as a wrong result type.
	Issues []Issue
}

// Issue is a fault at one place of an expression.
type Issue struct {
	Line, Column int // Both count characters from 1, and are 0 when cel-go gives no place.
	Message      string
}

func (e *CompileError) Error() string { return e.Detail }

// cacheKey holds all that the results of compiling depends on.
type cacheKey struct {
	source, variables string
	yield             Yield
	dialect           dialect
}

// compiled holds its expressions weakly, so an entry lasts as long as some policy uses it.
var compiled sync.Map // It maps a cacheKey to a weak.Pointer[Expression].

// Compile checks source as kube-apiserver does. The same content is compiled only once.
func Compile(source string, yield Yield, options Options) (*Expression, *CompileError) {
	key := cacheKey{source: source, yield: yield, dialect: dialect{
		variables:  !options.NoVariables,
		params:     options.Params,
		authorizer: options.Authorizer,
		patches:    yield >= ApplyConfiguration,
		stored:     options.Stored,
		extended:   options.Extended,
		version:    Version(options.Version.Minor()),
		mixed:      yield == Data || yield == Manifest,
	}}
	var variables []Variable
	if strings.Contains(source, plugincel.VariableVarName) {
		// Only those that it may name count, which keeps a policy with many variables from costing the square of them.
		// Kubernetes puts underscores around a name that is a reserved word.
		for _, v := range options.Variables {
			if strings.Contains(source, strings.Trim(v.Name, "_")) {
				variables = append(variables, v)
			}
		}
		key.variables = signature(variables)
	}
	if cached, ok := compiled.Load(key); ok {
		if e := cached.(weak.Pointer[Expression]).Value(); e != nil {
			return e, nil
		}
	}
	e, err := compile(key, variables)
	if err != nil {
		return nil, err
	}
	entry := weak.Make(e)
	compiled.Store(key, entry)
	runtime.AddCleanup(e, func(key cacheKey) { compiled.CompareAndDelete(key, entry) }, key)
	return e, nil
}

func signature(variables []Variable) string {
	var text strings.Builder
	for _, v := range variables {
		fmt.Fprintf(&text, "%q %v;", v.Name, v.declaredType().CelType())
	}
	return text.String()
}

func compile(key cacheKey, variables []Variable) (_ *Expression, refusal *CompileError) {
	defer func() {
		if r := recover(); r != nil { // cel-go's checker panics on some input, such as [?object.x].
			refusal = &CompileError{Type: apiservercel.ErrorTypeInternal, Detail: fmt.Sprintf("unexpected compilation error: %v", r)}
		}
	}()
	c, err := checkerFor(key.dialect)
	if err != nil {
		return nil, &CompileError{Type: apiservercel.ErrorTypeInternal, Detail: err.Error()}
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	checked, issues := c.check(key.source, variables)
	if issues != nil {
		refusal = &CompileError{Type: apiservercel.ErrorTypeInvalid, Detail: "compilation failed: " + issues.String()}
		for _, e := range issues.Errors() {
			refusal.Issues = append(refusal.Issues, Issue{max(e.Location.Line(), 0), e.Location.Column() + 1, e.Message})
		}
		return nil, refusal
	}
	if wanted := yieldTypes[key.yield]; wanted != nil && !slices.ContainsFunc(wanted, checked.OutputType().IsExactType) {
		want := fmt.Sprintf("one of %v", wanted)
		if len(wanted) == 1 {
			want = wanted[0].String()
		}
		return nil, &CompileError{Type: apiservercel.ErrorTypeInvalid, Detail: fmt.Sprintf("must evaluate to %s but got %v", want, checked.OutputType())}
	}
	// Planning finds what checking cannot, such as int('x'). It is far cheaper than building a whole Program.
	regexes := interpreter.CompileRegexConstants(interpreter.MatchesRegexOptimization, library.FindRegexOptimization, library.FindAllRegexOptimization)
	if _, err := c.planner.NewInterpretable(checked.NativeRep(), interpreter.Optimize(), regexes); err != nil {
		return nil, &CompileError{Type: apiservercel.ErrorTypeInternal, Detail: "program instantiation failed: " + err.Error()}
	}
	return &Expression{
		Source:   key.source,
		declared: declaredType(checked.OutputType()),
		checker:  c,
		tree:     simplify(checked.NativeRep(), c.env.CELTypeProvider()),
		tracked:  sync.OnceValues(func() (celgo.Program, error) { return c.program(key.source, variables, false) }),

		trackedWithOldOr: sync.OnceValues(func() (celgo.Program, error) { return c.program(key.source, variables, true) }),
	}, nil
}
