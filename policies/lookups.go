package policies

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/cel"
)

// findLookups is for a policy whose expressions have all compiled.
func (p *Policy) findLookups() []cel.Lookup {
	if !p.ExtendedCEL() {
		return nil
	}
	var all []*cel.Expression
	for _, c := range p.Conditions {
		all = append(all, c.Expression)
	}
	for _, v := range p.Validations {
		all = append(all, v.Expression, v.MessageExpression)
	}
	for _, a := range p.AuditAnnotations {
		all = append(all, a.Value)
	}
	for _, m := range p.Mutations {
		all = append(all, m.Expression)
	}
	for _, t := range p.Generate {
		all = append(all, t.NameExpression, t.Data, t.Object)
	}
	return cel.LookupsOf(p.Variables, all)
}

// ReadsSecrets reports whether the policy takes Secrets as params, or looks them up.
func (p *Policy) ReadsSecrets() bool {
	return p.ParamKind != nil && p.ParamKind.APIVersion == "v1" && p.ParamKind.Kind == "Secret" ||
		slices.ContainsFunc(p.Lookups, func(l cel.Lookup) bool { return l.Resource.GroupResource() == corev1.Resource("secrets") })
}
