// Package cel compiles Kubernetes' CEL and evaluates it fast.
//
// cel-go parses and checks each expression and supplies every function. A Planner turns the checked
// expressions into one shared graph of closures, which a Frame runs while it meters Kubernetes' cost.
// Near a cost limit, and in the few cases that the graph declines, cel-go's own interpreter decides. It is not a stable API.
package cel

import (
	"fmt"
	"sync"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/version"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"
	"k8s.io/apiserver/pkg/cel/mutation"
)

const variablesTypeName = "kubernetes.variables"

// dialect says which of the optional names an expression may use.
type dialect struct {
	variables, params, authorizer, patches, stored, extended bool
	mixed                                                    bool // Literals may hold values of different types.
	version                                                  Version
}

// checker is the environment of one dialect.
type checker struct {
	env       *celgo.Env
	mixed     bool
	macroEnv  func() (*celgo.Env, error) // Explain parses with this environment.
	functions interpreter.Dispatcher
	planner   interpreter.Interpreter

	signatures map[string]signatures

	// An environment takes milliseconds to build, so all policies share it and take turns to fill in their variables.
	// A turn lasts from checking an expression to the end of planning it, since cel-go's planner reads them too.
	turn      sync.Mutex
	variables *apiservercel.DeclType
}

var checkers sync.Map // It maps a dialect to a func() (*checker, error).

func checkerFor(d dialect) (*checker, error) {
	build, _ := checkers.LoadOrStore(d, sync.OnceValues(func() (*checker, error) { return newChecker(d) }))
	return build.(func() (*checker, error))()
}

func newChecker(d dialect) (*checker, error) {
	c := &checker{mixed: d.mixed, variables: apiservercel.NewObjectType(variablesTypeName, map[string]*apiservercel.DeclField{})}
	base := environment.MustBaseEnvSet(d.version.libraries())
	declarations := c.declarations(d)
	declarations.EnvOptions = append(declarations.EnvOptions, boundedMacros(base.NewExpressionsEnv()))
	set, err := base.Extend(declarations)
	if err == nil && d.patches { // This is a step of its own, or the declared types would replace its type provider.
		set, err = set.Extend(environment.VersionedOptions{
			IntroducedVersion: version.MajorMinor(1, 0),
			EnvOptions:        []celgo.EnvOption{common.ResolverEnvOption(&mutation.DynamicTypeResolver{}), library.JSONPatch()},
		})
	}
	if err != nil {
		return nil, fmt.Errorf("building the CEL environment: %w", err)
	}
	c.env = set.NewExpressionsEnv()
	if d.stored {
		c.env = set.StoredExpressionsEnv()
	}
	c.macroEnv = sync.OnceValues(func() (*celgo.Env, error) { return c.env.Extend(celgo.EnableMacroCallTracking()) })
	c.functions, c.signatures = interpreter.NewDispatcher(), signaturesOf(c.env)
	for _, function := range c.env.Functions() {
		bindings, err := function.Bindings()
		if err == nil {
			err = c.functions.Add(bindings...)
		}
		if err != nil {
			return nil, fmt.Errorf("binding the CEL function %s: %w", function.Name(), err)
		}
	}
	adapter, provider := c.env.CELTypeAdapter(), c.env.CELTypeProvider()
	attributes := interpreter.NewAttributeFactory(c.env.Container, adapter, provider)
	c.planner = interpreter.NewInterpreter(c.functions, c.env.Container, provider, adapter, attributes)
	return c, nil
}

func (c *checker) declarations(d dialect) environment.VersionedOptions {
	request, namespace := plugincel.BuildRequestType(), plugincel.BuildNamespaceType()
	names := environment.VersionedOptions{
		IntroducedVersion: version.MajorMinor(1, 0),
		DeclTypes:         []*apiservercel.DeclType{request, namespace, c.variables},
	}
	declare := func(name string, t *types.Type) {
		names.EnvOptions = append(names.EnvOptions, celgo.Variable(name, t))
	}
	declare(plugincel.ObjectVarName, types.DynType)
	declare(plugincel.OldObjectVarName, types.DynType)
	declare(plugincel.RequestVarName, request.CelType())
	declare(plugincel.NamespaceVarName, namespace.CelType())
	if d.variables {
		declare(plugincel.VariableVarName, c.variables.CelType())
	}
	if d.params {
		declare(plugincel.ParamsVarName, types.DynType)
	}
	if d.authorizer {
		declare(plugincel.AuthorizerVarName, library.AuthorizerType)
		declare(plugincel.RequestResourceAuthorizerVarName, library.ResourceCheckType)
	}
	if !d.stored && d.version < Newest {
		names.EnvOptions = append(names.EnvOptions, celgo.ASTValidators(withoutLaterFunctions{d.version}))
	}
	if d.extended {
		extend(&names)
	}
	if d.mixed {
		names.EnvOptions = append(names.EnvOptions, celgo.ASTValidators(mixedWithinDyn{}))
	}
	return names
}

// check parses and type-checks source with the given variables in scope. The caller must hold the turn.
func (c *checker) check(source string, variables []Variable) (*celgo.Ast, *celgo.Issues) {
	parsed, issues := c.env.Parse(source)
	if issues != nil {
		return nil, issues
	}
	return c.checkParsed(parsed, variables)
}

func (c *checker) checkParsed(parsed *celgo.Ast, variables []Variable) (*celgo.Ast, *celgo.Issues) {
	if issues := c.checkComplexity(parsed, variables); issues != nil {
		return nil, issues
	}
	clear(c.variables.Fields)
	for _, v := range variables {
		c.variables.Fields[v.Name] = apiservercel.NewDeclField(v.Name, v.declaredType(), true, nil, nil)
	}
	if c.mixed {
		return checkMixed(c.env, parsed)
	}
	return c.env.Check(parsed)
}

var scalarTypes = map[*types.Type]*apiservercel.DeclType{
	types.AnyType:       apiservercel.AnyType,
	types.BoolType:      apiservercel.BoolType,
	types.BytesType:     apiservercel.BytesType,
	types.DoubleType:    apiservercel.DoubleType,
	types.DurationType:  apiservercel.DurationType,
	types.IntType:       apiservercel.IntType,
	types.NullType:      apiservercel.NullType,
	types.StringType:    apiservercel.StringType,
	types.TimestampType: apiservercel.TimestampType,
	types.UintType:      apiservercel.UintType,
}

// declaredType is what Kubernetes remembers of a variable's type: scalars, lists and maps. All else is dyn.
func declaredType(t *types.Type) *apiservercel.DeclType {
	if scalar, ok := scalarTypes[t]; ok {
		return scalar
	}
	switch of := t.Parameters(); {
	case t.Kind() == types.ListKind && len(of) == 1:
		return apiservercel.NewListType(declaredType(of[0]), -1)
	case t.Kind() == types.MapKind && len(of) == 2:
		return apiservercel.NewMapType(declaredType(of[0]), declaredType(of[1]), -1)
	}
	return apiservercel.DynType
}
