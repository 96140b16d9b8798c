package lsp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"go.lsp.dev/protocol"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/lint"
)

// name is something that can be written at a site.
type name struct {
	text string
	kind protocol.CompletionItemKind
	// detail is its type or signature.
	detail, description string
}

// schemas gives the types of a draft. The check's own linter has only the CRDs of the policies that compile.
type schemas struct {
	lint.Linter
	loader policies.Loader
	// files are the workspace's that may hold a CRD.
	files []policies.Source
}

func (s *schemas) defineFor(p *policies.Policy, version policies.Version) {
	var groups []string
	for _, rule := range p.Match.ResourceRules {
		groups = append(groups, rule.APIGroups...)
	}
	if p.ParamKind != nil {
		groups = append(groups, schema.FromAPIVersionAndKind(p.ParamKind.APIVersion, "").Group)
	}
	groups = slices.DeleteFunc(groups, func(group string) bool { return group == "*" || kinds.IsClosedGroup(group) })
	s.Version = version
	s.Define(s.loader.Load(slices.DeleteFunc(slices.Clone(s.files), func(file policies.Source) bool { return !file.MayContain(groups...) })).Objects)
}

// namesAt lists the fields and variables first, and then the functions.
func (s *server) namesAt(d *draft, at *site) []name {
	s.schemas.defineFor(d.policy, s.Linter.Version)
	switch {
	case at.initializer == "JSONPatch":
		return patchFields
	case at.initializer != "":
		return fieldsOf(s.initializerTypes(d, at.initializer))
	case at.receiver == "":
		return slices.Concat(s.loopVariables(d, at), inputsOf(d), s.functions(d, func(f cel.Function) bool { return f.Receiver == nil }, ""))
	case at.receiver == cel.ResourceVarName && d.policy.ExtendedCEL():
		return s.functions(d, func(f cel.Function) bool { return cel.IsLookup(f.Name) }, "")
	case at.receiver == "variables":
		return s.variables(d)
	case at.receiver == "Object" || strings.HasPrefix(at.receiver, "Object."):
		return fieldsOf(s.initializerTypes(d, at.receiver))
	}
	if qualified := s.functions(d, func(f cel.Function) bool { return strings.HasPrefix(f.Name, at.receiver+".") }, at.receiver+"."); qualified != nil {
		return qualified
	}
	found := s.schemas.Types(d.policy, at.loops, at.receiver)
	return append(fieldsOf(found), s.functions(d, func(f cel.Function) bool { return f.Receiver != nil && takes(f, found, at.receiver) }, "")...)
}

var patchFields = []name{
	{"op", protocol.CompletionItemKindField, "a string", "One of add, remove, replace, copy, move and test."},
	{"path", protocol.CompletionItemKindField, "a string", "A JSON pointer, such as /metadata/labels/team. Use jsonpatch.escapeKey() for a key with a / in it."},
	{"value", protocol.CompletionItemKindField, "any value", "What add, replace and test work with."},
	{"from", protocol.CompletionItemKindField, "a string", "The JSON pointer that copy and move read."},
}

func inputsOf(d *draft) (all []name) {
	add := func(available bool, text, description string) {
		if available {
			all = append(all, name{text: text, kind: protocol.CompletionItemKindVariable, description: description})
		}
	}
	isMutation := strings.HasPrefix(d.field, ".spec.mutations.")
	add(true, "object", "The object of the request. It is null for a DELETE.")
	add(true, "oldObject", "The stored object. It is null for a CREATE.")
	add(true, "request", "The operation, the user and the rest of the request.")
	add(!strings.Contains(d.field, "matchConditions"), "namespaceObject", "The object's Namespace. It is null for a cluster-scoped object.")
	add(d.policy.ParamKind != nil, "params", "The object that the binding's paramRef selects.")
	add(d.policy.Variables != nil, "variables", "The policy's spec.variables.")
	add(!strings.HasSuffix(d.field, "messageExpression"), "authorizer", "Asks what the request's user may do.")
	add(d.policy.ExtendedCEL(), cel.ResourceVarName, "Looks up other objects with Get, List and Where.")
	add(isMutation || strings.HasPrefix(d.field, ".spec.generate."), "Object", "The type of the object, for an initializer such as Object.spec{...}.")
	add(isMutation, "JSONPatch", "One operation of a JSON patch.")
	return all
}

func (s *server) variables(d *draft) (all []name) {
	for _, v := range d.policy.Variables {
		all = append(all, name{v.Name, protocol.CompletionItemKindVariable, describe(s.schemas.Types(d.policy, nil, "variables."+v.Name)...), strings.TrimSpace(v.Expression.Source)})
	}
	return all
}

func (s *server) loopVariables(d *draft, at *site) (all []name) {
	for _, loop := range slices.Backward(at.loops) {
		for _, v := range loop.Variables {
			all = append(all, name{v, protocol.CompletionItemKindVariable, describe(s.schemas.Types(d.policy, at.loops, v)...), "A variable of the loop over " + strings.TrimSpace(loop.Over)})
		}
	}
	return all
}

// initializerTypes follows a name such as Object.spec.containers, which stands for an item of that list.
func (s *server) initializerTypes(d *draft, typeName string) []kinds.Type {
	found := s.schemas.Types(d.policy, nil, "object")
	for _, part := range strings.Split(typeName, ".")[1:] {
		for i := range found {
			found[i], _ = found[i].Field(part)
			if found[i].Category() == kinds.List {
				found[i] = found[i].Element()
			}
		}
	}
	return found
}

// fieldsOf has each field that any of the types has.
func fieldsOf(all []kinds.Type) (fields []name) {
	seen := map[string]bool{}
	for _, t := range all {
		for _, text := range t.FieldNames() {
			if child, presence := t.Field(text); !seen[text] && presence != kinds.Never {
				detail := describe(child)
				if presence == kinds.Sometimes {
					detail += ", which may be missing"
				}
				seen[text], fields = true, append(fields, name{text, protocol.CompletionItemKindField, detail, t.Description(text)})
			}
		}
	}
	return fields
}

// describe words the first of some types.
func describe(all ...kinds.Type) string {
	if len(all) == 0 {
		return ""
	}
	switch t := all[0]; {
	case t.IsQuantity():
		return "a quantity, as a string"
	case t.Enum() != nil:
		return "one of " + strings.Join(t.Enum(), ", ")
	case (t.Category() == kinds.List || t.Category() == kinds.Map) && t.Element().Category() != kinds.Unknown:
		_, noun, _ := strings.Cut(string(t.Element().Category()), " ")
		return fmt.Sprintf("%s of %ss", t.Category(), noun)
	default:
		return cmp.Or(string(t.Category()), "any value")
	}
}

// functions has each name once, with all of its signatures.
func (s *server) functions(d *draft, wanted func(cel.Function) bool, prefix string) (all []name) {
	for _, f := range cel.Functions(s.Linter.Version, d.policy.ExtendedCEL()) {
		switch text, last := strings.TrimPrefix(f.Name, prefix), len(all)-1; {
		case !wanted(f):
		case last >= 0 && all[last].text == text:
			if !strings.Contains(all[last].detail, f.Signature) {
				all[last].detail += "\n" + f.Signature
			}
		default:
			all = append(all, name{text, protocol.CompletionItemKindFunction, f.Signature, f.Description})
		}
	}
	return all
}

var receiverKinds = map[kinds.Category]types.Kind{kinds.String: types.StringKind, kinds.List: types.ListKind, kinds.Map: types.MapKind}

// takes reports whether a method may be called on a value of one of some types. Any may, if they are not known.
func takes(f cel.Function, receivers []kinds.Type, source string) bool {
	if f.Receiver.TypeName() == "optional_type" || strings.HasPrefix(f.Name, "opt") {
		return len(receivers) == 0 || strings.Contains(source, "?")
	}
	return len(receivers) == 0 || slices.ContainsFunc(receivers, func(t kinds.Type) bool {
		isLoop := f.Receiver == types.DynType
		return t.Category() == kinds.Unknown || isLoop && (t.Category() == kinds.List || t.Category() == kinds.Map) || !isLoop && f.Receiver.Kind() == receiverKinds[t.Category()]
	})
}
