package lint

import (
	"slices"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// paramIndex spares each binding a search through all the objects among the files.
type paramIndex struct {
	all []policies.Object
	// positions has each object under its kind alone, and under its kind, namespace and name.
	positions map[paramKey][]int
}

type paramKey struct{ apiVersion, kind, namespace, name string }

func indexParams(objects []policies.Object) paramIndex {
	x := paramIndex{objects, map[paramKey][]int{}}
	for i, o := range objects {
		key := paramKey{apiVersion: object.Text(o.Content, "apiVersion"), kind: object.Text(o.Content, "kind")}
		x.positions[key] = append(x.positions[key], i)
		if key.namespace, key.name = object.Namespace(o.Content), object.Name(o.Content); key.name != "" {
			x.positions[key] = append(x.positions[key], i)
		}
	}
	return x
}

// at gives the positions of a policy's params with a namespace and name, or of all of them if both are empty.
func (x paramIndex) at(p *policies.Policy, namespace, name string) []int {
	if p.ParamKind == nil {
		return nil
	}
	return x.positions[paramKey{p.ParamKind.APIVersion, p.ParamKind.Kind, namespace, name}]
}

// foundBy gives the params that some binding of the policy finds, in the order of the files.
func (x paramIndex) foundBy(p *policies.Joined) (params []policies.Object) {
	var found []int
	for _, b := range p.Bindings {
		candidates := x.at(p.Policy, "", "")
		if ref := b.ParamRef; ref != nil && ref.Name != "" && ref.Namespace != "" {
			candidates = slices.Concat(x.at(p.Policy, ref.Namespace, ref.Name), x.at(p.Policy, "", ref.Name))
		}
		for _, i := range candidates {
			if finds(b, x.all[i]) {
				found = append(found, i)
			}
		}
	}
	slices.Sort(found)
	for _, i := range slices.Compact(found) {
		params = append(params, x.all[i])
	}
	return params
}

// finds takes an object with no namespace to be bound for the one that the binding names.
func finds(b *policies.Binding, param policies.Object) bool {
	namespace := object.Namespace(param.Content)
	return b.Selects(param.Content) && (namespace == "" || b.ParamRef.Namespace == "" || namespace == b.ParamRef.Namespace)
}
