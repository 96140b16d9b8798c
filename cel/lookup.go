package cel

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/cel/values"
)

// ResourceVarName is the name through which an extended expression looks up other objects.
const ResourceVarName = "resource"

// The methods of `resource`.
const (
	Get   = "Get"
	List  = "List"
	Where = "Where"
)

// Query is one call of a method of `resource`.
type Query struct {
	Method   string
	Resource schema.GroupVersionResource
	// Namespace is empty for all of them. Only Get has a Name.
	Namespace, Name string
	// Labels narrow a List.
	Labels map[string]string
	// Path and Value are those of Where. The value is a string, an int64, a float64 or a bool.
	Path  string
	Value any
}

func (q Query) String() string {
	args := []any{q.Resource.GroupVersion().String(), q.Resource.Resource}
	switch {
	case q.Method == Get:
		args = append(args, q.Namespace, q.Name)
	case q.Method == Where:
		args = append(args, q.Path, q.Value)
	case q.Labels != nil:
		args = append(args, q.Namespace, q.Labels)
	default:
		args = append(args, q.Namespace)
	}
	return ResourceVarName + "." + q.Method + "(" + strings.Trim(Format(types.DefaultTypeAdapter.NativeToValue(args)), "[]") + ")"
}

// Finder answers the queries of one policy. The inputs are those of the Frame that runs it.
// It returns the objects in order of namespace and name, and how many it had to look at, which is what the call costs.
type Finder interface {
	Find(ctx context.Context, inputs Inputs, q Query) (found []ref.Val, examined int, err error)
}

var resourceType = types.NewOpaqueType("celgate.Resource")

// resourceValue is the value of `resource`.
type resourceValue struct {
	opaque
	frame  *Frame
	finder Finder
	// examined passes from a call to its price, which both evaluators ask for right after the call.
	examined int
}

func newResourceValue(f *Frame, finder Finder) ref.Val {
	return &resourceValue{opaque: opaque{resourceType}, frame: f, finder: finder}
}

// opaque is the methods of a value that can only be passed to functions.
type opaque struct{ is *types.Type }

func (o opaque) Type() ref.Type      { return o.is }
func (o opaque) Value() any          { return o.is.TypeName() }
func (opaque) Equal(ref.Val) ref.Val { return types.False }

func (o opaque) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("type conversion error from '%s' to '%v'", o.is, to)
}

func (o opaque) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return o.is
	}
	return types.NewErr("type conversion error from '%s' to '%s'", o.is, to)
}

func lookupFunctions() []extension {
	s, objects := types.StringType, types.NewListType(types.DynType)
	method := func(name string, result *types.Type, rest ...*types.Type) extension {
		return extension{
			name: name, method: true, args: append([]*types.Type{resourceType, s, s}, rest...), result: result,
			call: func(args ...ref.Val) ref.Val { return args[0].(*resourceValue).lookUp(name, args) }, price: lookupPrice,
		}
	}
	return []extension{
		method(Get, types.DynType, s, s).described("Gives an object by its apiVersion, resource, namespace and name. It is an error if there is none."),
		method(List, types.DynType, s).described("Gives an object whose items are those of an apiVersion, resource and namespace, with some labels if they are given."),
		method(List, types.DynType, s, types.NewMapType(s, types.DynType)),
		method(Where, objects, s, types.DynType).described("Lists the objects of an apiVersion and resource that have a value at a dotted path."),
	}
}

func lookupPrice(args []ref.Val, _ ref.Val) uint64 {
	r, ok := args[0].(*resourceValue)
	if !ok {
		return 1
	}
	examined := r.examined
	r.examined = 0
	return 1 + uint64(examined)
}

func (r *resourceValue) lookUp(method string, args []ref.Val) ref.Val {
	q, err := queryOf(method, args)
	var found []ref.Val
	if err == nil {
		found, r.examined, err = r.finder.Find(r.frame.ctx, r.frame.source, q)
	}
	switch {
	case err != nil:
		return types.WrapErr(err)
	case method == Where:
		return values.NewList(found)
	case method == List:
		return types.NewRefValMap(types.DefaultTypeAdapter, map[ref.Val]ref.Val{types.String("items"): values.NewList(found)})
	case len(found) == 0:
		return types.NewErr("%s %q not found", q.Resource.GroupResource(), q.Name)
	}
	return found[0]
}

func queryOf(method string, args []ref.Val) (Query, error) {
	q := Query{Method: method, Resource: resourceOf(text(args, 1), text(args, 2))}
	switch {
	case method == Get:
		q.Namespace, q.Name = text(args, 3), text(args, 4)
	case method == Where:
		q.Path, q.Value = text(args, 3), args[4].Value()
		switch args[4].(type) {
		case types.String, types.Int, types.Double, types.Bool:
		default:
			return q, fmt.Errorf("resource.Where needs a string, a number or a bool to look for, and got a %s", args[4].Type().TypeName())
		}
	case len(args) == 5:
		q.Namespace, q.Labels = text(args, 3), map[string]string{}
		labels := args[4].(traits.Mapper)
		for keys := labels.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			name, named := key.(types.String)
			value, isText := labels.Get(key).(types.String)
			if !named || !isText {
				return q, fmt.Errorf("the labels of resource.List must be strings")
			}
			q.Labels[string(name)] = string(value)
		}
	default:
		q.Namespace = text(args, 3)
	}
	return q, nil
}

func resourceOf(apiVersion, resource string) schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(apiVersion, "").GroupVersion().WithResource(resource)
}

// constantLookups refuses a lookup whose objects could not be watched before the policy runs.
type constantLookups struct{}

func (constantLookups) Name() string { return "celgate.constant_lookups" }

var dottedPath = regexp.MustCompile(`^[^.\[\]*\s]+(\.[^.\[\]*\s]+)*$`)

func (constantLookups) Validate(_ *celgo.Env, _ celgo.ValidatorConfig, checked *ast.AST, issues *celgo.Issues) {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.CallKind)) {
		method, args := e.AsCall().FunctionName(), e.AsCall().Args()
		if !IsLookup(method) {
			continue
		}
		literal := func(i int) string {
			s, _ := args[i].AsLiteral().(types.String)
			return string(s)
		}
		version, err := schema.ParseGroupVersion(literal(0))
		refuse := func(i int, message string) { issues.ReportErrorAtID(args[i].ID(), "%s", message) }
		switch {
		case err != nil || validation.IsDNS1035Label(version.Version) != nil || version.Group != "" && validation.IsDNS1123Subdomain(version.Group) != nil:
			refuse(0, "the apiVersion of a lookup must be a string literal, such as 'v1' or 'apps/v1'")
		case validation.IsDNS1123Label(literal(1)) != nil:
			refuse(1, "the resource of a lookup must be a string literal with the plural in lower case, such as 'deployments'")
		case version.Group == "" && literal(1) == "secrets" && (method == Where || literal(2) == ""):
			refuse(2, "Secrets can be looked up only with Get or List, in a namespace that is a string literal")
		case method == Where && !dottedPath.MatchString(literal(2)):
			refuse(2, "the path of a lookup must be a string literal with dots and no brackets, such as 'spec.rules.host'")
		case method != Where && literal(2) != "" && validation.IsDNS1123Label(literal(2)) != nil:
			refuse(2, "this cannot be the name of a namespace")
		}
	}
}

// IsLookup reports whether a function is a method of `resource`.
func IsLookup(function string) bool { return function == Get || function == List || function == Where }
