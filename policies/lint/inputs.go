package lint

import (
	"slices"

	"github.com/google/cel-go/common/types"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies/kinds"
)

// bindInputs gives the names that every expression can use their values for this kind of request.
func (w *walker) bindInputs() map[string]value {
	w.objectType = typeOf(w.body)
	inputs := map[string]value{
		"object":          input("object", w.objectType, w.Operation != admissionregistrationv1.Delete),
		"oldObject":       input("oldObject", w.objectType, w.Operation == admissionregistrationv1.Update || w.Operation == admissionregistrationv1.Delete),
		"namespaceObject": input("namespaceObject", w.catalog.typeOf("v1", "Namespace"), w.Scope == admissionregistrationv1.NamespacedScope),
		"request":         input("request", kinds.Type{}, true),
	}
	if kind := w.policy.ParamKind; kind != nil {
		inputs["params"] = input("params", w.catalog.typeOf(kind.APIVersion, kind.Kind), true)
	}
	return inputs
}

func input(name string, t kinds.Type, present bool) value {
	if !present {
		return value{constant: types.NullValue, nullInput: name}
	}
	return value{sources: map[string]kinds.Type{name: t}}
}

// fixedValue is what every request of this kind has at a path. It decides which branches are followed.
func (w *walker) fixedValue(path string) (fixed value) {
	switch path {
	case "request.operation":
		return text(string(w.Operation))
	case "request.subResource", "request.requestSubResource":
		return text(w.Subresource)
	case "request.resource.resource", "request.requestResource.resource":
		if w.Resource != "*" {
			return text(w.Resource)
		}
	case "object.kind", "oldObject.kind", "request.kind.kind", "request.requestKind.kind":
		if w.body != nil {
			return text(w.body.Kind)
		}
		if w.Subresource == "" {
			return value{unlike: w.catalog.kindNames}
		}
	}
	if w.body == nil {
		return fixed
	}
	switch path {
	case "object.apiVersion", "oldObject.apiVersion":
		return text(w.body.GroupVersion().String())
	case "request.kind.group":
		return text(w.body.Group)
	case "request.kind.version":
		return text(w.body.Version)
	case "request.resource.group":
		return text(w.Group)
	case "request.resource.version":
		return text(w.Version)
	}
	return fixed
}

// fixedPresence overrides the schema where the kind of request says more.
func (w *walker) fixedPresence(path string, declared kinds.Presence) kinds.Presence {
	var present bool
	switch path {
	case "request.subResource", "request.requestSubResource":
		present = w.Subresource != ""
	case "request.namespace", "object.metadata.namespace", "oldObject.metadata.namespace":
		// A request about a Namespace names it, and a resource that we do not know may have either scope.
		if w.body == nil || w.Resource == "namespaces" || declared == kinds.Never {
			return kinds.Undeclared
		}
		present = w.Scope == admissionregistrationv1.NamespacedScope
	default:
		return declared
	}
	if present {
		return kinds.Always
	}
	return missing
}

// missing is the Presence of a declared field that this kind of request never has.
const missing kinds.Presence = -1

// variable follows a variable where it is first used. Like CEL, it leaves its errors to the expression that uses it.
func (w *walker) variable(name string) value {
	i := slices.IndexFunc(w.policy.Variables, func(v cel.Variable) bool { return v.Name == name })
	if i < 0 {
		return value{}
	}
	if _, started := w.variables[i]; !started {
		w.variables[i] = value{} // A name that is defined twice can refer to itself.
		w.variables[i] = w.walkField("spec.variables[%d].expression", i, w.policy.Variables[i].Expression)
	}
	result := w.variables[i]
	result.cost = 0 // It has a cost limit of its own.
	return result
}
