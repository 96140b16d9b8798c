package migrate

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies/kinds"
)

// requestName marks the value of request, whose fields that CEL lacks must not be taken for missing.
const requestName = "Kyverno's request"

// lookUp gives a name of Kyverno's context.
func (t *translator) lookUp(name string) value {
	if get := t.scope.names[name]; get != nil {
		return get()
	}
	switch name {
	case "request":
		return t.request()
	case "images":
		return t.images()
	case "serviceAccountName":
		return t.serviceAccount(3)
	case "serviceAccountNamespace":
		return t.serviceAccount(2)
	}
	return t.refuse("it reads %q, which neither a request nor its context has", t.unmarked(name))
}

func (t *translator) isDefined(name string) bool {
	return t.scope.names[name] != nil || slices.Contains([]string{"request", "images", "serviceAccountName", "serviceAccountNamespace"}, name)
}

func (t *translator) mayBe(operations ...v1.OperationType) bool {
	return slices.ContainsFunc(t.operations, func(o v1.OperationType) bool { return slices.Contains(operations, o) })
}

// objectOrOld names the object, or on a DELETE the one that is deleted.
func (t *translator) objectOrOld() string {
	switch {
	case t.scope.object != "object" || !t.mayBe(v1.Delete):
		return t.scope.object
	case len(t.operations) == 1:
		return "oldObject"
	}
	return t.named("subject", ternary(relate(atom("object"), "!=", atom("null")), atom("object"), atom("oldObject"))).text
}

// resourceValue gives one of CEL's variables that hold an object of the rule's kinds.
func (t *translator) resourceValue(variable string) value {
	v := computed(shapeOf(each(t.kinds, func(k *kinds.Kind) kinds.Type {
		if k == nil {
			return kinds.AnyResource()
		}
		return k.Type()
	})...), atom(variable))
	v.builtin = !slices.ContainsFunc(t.kinds, func(k *kinds.Kind) bool { return k == nil || k.Custom() })
	v.nonEmpty, v.isResource = true, true
	has, lacks := true, false
	switch variable {
	case "":
		has = false
	case "object":
		has, lacks = t.mayBe(v1.Create, v1.Update, v1.Connect), t.mayBe(v1.Delete)
	case "oldObject":
		has, lacks = t.mayBe(v1.Update, v1.Delete) || t.scope.object == variable, t.mayBe(v1.Create, v1.Connect) && t.scope.object != variable
	}
	if !has {
		return null
	}
	if lacks {
		v.present = relate(v.code, "!=", atom("null"))
	}
	return v
}

// isNamespaced reports whether every request that the rule matches has a namespace.
func (t *translator) isNamespaced() bool {
	return t.namespace != "" || !slices.ContainsFunc(t.kinds, func(k *kinds.Kind) bool { return k == nil || !k.Namespaced && k.Resource != "" })
}

func (t *translator) request() value {
	fields := func(owner string, required bool, s shape, names ...string) map[string]value {
		all := map[string]value{}
		for _, name := range names {
			v := computed(s, atom(owner+"."+name))
			v.name = name
			if !required {
				v.optional, v.present = owner+".?"+name, call("has", v.code)
				v.found = v.present
			}
			all[name] = v
		}
		return all
	}
	nested := func(name string, fields map[string]value) value {
		return value{shape: shape{types: mapType, nonEmpty: true}, code: atom("request." + name), fields: fields}
	}
	word := identifierShape
	word.nonEmpty = true
	groups := listShape(shape{types: stringType, name: "groups"})
	user := fields("request.userInfo", false, textShape, "uid")
	user["username"] = fields("request.userInfo", true, textShape, "username")["username"]
	user["groups"] = fields("request.userInfo", false, groups, "groups")["groups"]
	user["extra"] = fields("request.userInfo", false, shape{types: mapType, element: &groups}, "extra")["extra"]

	all := fields("request", false, word, "subResource", "requestSubResource")
	all["userInfo"] = nested("userInfo", user)
	all["object"], all["oldObject"] = t.resourceValue(t.scope.object), t.resourceValue(t.scope.oldObject)
	all["namespace"] = fields("request", t.isNamespaced(), word, "namespace")["namespace"]
	all["dryRun"] = fields("request", true, shape{types: boolType}, "dryRun")["dryRun"]
	all["options"] = fields("request", false, unknownShape, "options")["options"]
	for name, last := range map[string]string{"kind": "kind", "requestKind": "kind", "resource": "resource", "requestResource": "resource"} {
		all[name] = nested(name, fields("request."+name, true, identifierShape, "group", "version", last))
	}
	// An object with a generateName gets its name only after the mutations.
	word.plain, word.identifier = !t.hasFreeNames, !t.hasFreeNames
	all["name"] = fields("request", !t.mutating, word, "name")["name"]
	all["operation"] = t.operation()
	return value{shape: shape{types: mapType, name: requestName, inline: true}, fields: all, code: atom("request")}
}

func (t *translator) operation() value {
	if len(t.operations) == 1 {
		return constant(string(t.operations[0]))
	}
	v := computed(identifierShape, atom("request.operation"))
	v.nonEmpty, v.options = true, each(t.operations, func(o v1.OperationType) string { return string(o) })
	return v
}

// serviceAccount gives a part of system:serviceaccount:NAMESPACE:NAME, or an empty string for another user.
func (t *translator) serviceAccount(part float64) value {
	user := atom("request.userInfo.username")
	name := ternary(user.call("startsWith", quote("system:serviceaccount:")), user.call("split", quote(":")).index(constant(part).code), quote(""))
	return computed(identifierShape, t.named(map[float64]string{2: "serviceAccountNamespace", 3: "serviceAccountName"}[part], name))
}
