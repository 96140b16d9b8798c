package policies

import (
	"cmp"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/cel"
)

// Template is one entry of a GeneratingPolicy's `generate`.
type Template struct {
	// Kind is ConfigMap or Secret, with one of Name and NameExpression and one of Data and CopyFrom. Otherwise Object is set.
	Kind           string
	Name, CopyFrom string

	NameExpression, Data, Object *cel.Expression

	// Adopt takes over an object of the same name that was there first.
	Adopt bool
	// Prune says whether the object is deleted once it is no longer generated. When nil, that depends on what it is.
	Prune *bool
}

type generatorDocument struct {
	ownDocument
	Spec struct {
		MatchConstraints *admissionregistrationv1.MatchResources  `json:"matchConstraints"`
		MatchConditions  []admissionregistrationv1.MatchCondition `json:"matchConditions"`
		Variables        []admissionregistrationv1.Variable       `json:"variables"`
		Generate         []writtenTemplate                        `json:"generate"`
	} `json:"spec"`
}

type writtenTemplate struct {
	ConfigMap *writtenData `json:"configMap"`
	Secret    *writtenData `json:"secret"`
	Object    *struct {
		Expression string `json:"expression"`
	} `json:"object"`
	Adopt bool  `json:"adopt"`
	Prune *bool `json:"prune"`
}

type writtenData struct {
	Name           string `json:"name"`
	NameExpression string `json:"nameExpression"`
	DataExpression string `json:"dataExpression"`
	CopyFrom       string `json:"copyFrom"`
}

func (v *validator) generator(document *generatorDocument) *Policy {
	spec := document.Spec
	v.noAuthorizer = true // A stored object has no user to ask about.
	policy := v.policy(Generating, document.ObjectMeta, commonSpec{match: spec.MatchConstraints, conditions: spec.MatchConditions, variables: spec.Variables}, nil)
	if spec.MatchConstraints != nil {
		for i, rule := range spec.MatchConstraints.ResourceRules {
			v.triggerRule(specPath.Child("matchConstraints", "resourceRules").Index(i), rule)
		}
	}
	path := specPath.Child("generate")
	if len(spec.Generate) == 0 {
		v.add(field.Required(path, "must contain at least one item"))
	}
	names := map[[2]string]bool{}
	for i, written := range spec.Generate {
		t := v.template(path.Index(i), written, policy.Variables)
		t.Adopt, t.Prune = written.Adopt, written.Prune
		if t.Name != "" && repeats(names, [2]string{t.Kind, t.Name}) {
			v.add(field.Duplicate(path.Index(i), t.Kind+" "+t.Name))
		}
		policy.Generate = append(policy.Generate, t)
	}
	return policy
}

// triggerRule holds a rule to what can be watched: triggers are stored objects, each seen as if it were being created.
func (v *validator) triggerRule(path *field.Path, rule admissionregistrationv1.NamedRuleWithOperations) {
	if len(rule.Operations) > 0 && !slices.Contains(rule.Operations, admissionregistrationv1.Create) && !slices.Contains(rule.Operations, admissionregistrationv1.OperationAll) {
		v.invalid(path.Child("operations"), rule.Operations, "must include CREATE, as which every stored object is matched")
	}
	for i, list := range [][]string{rule.APIGroups, rule.APIVersions, rule.Resources} {
		for j, name := range list {
			if strings.ContainsAny(name, "*/") {
				v.invalid(path.Child([]string{"apiGroups", "apiVersions", "resources"}[i]).Index(j), name, "triggers are watched, so wildcards and subresources are not allowed")
			}
		}
	}
}

func (v *validator) template(path *field.Path, written writtenTemplate, variables []cel.Variable) Template {
	switch {
	case !v.exactlyOne(path, "configMap, secret or object", written.ConfigMap != nil, written.Secret != nil, written.Object != nil):
		return Template{}
	case written.ConfigMap != nil:
		return v.dataTemplate(path.Child("configMap"), "ConfigMap", written.ConfigMap, variables)
	case written.Secret != nil:
		return v.dataTemplate(path.Child("secret"), "Secret", written.Secret, variables)
	case isBlank(written.Object.Expression):
		v.add(field.Required(path.Child("object", "expression"), ""))
		return Template{}
	}
	return Template{Object: v.compile(path.Child("object", "expression"), written.Object.Expression, manifestRole, variables)}
}

func (v *validator) dataTemplate(path *field.Path, kind string, written *writtenData, variables []cel.Variable) Template {
	t := Template{Kind: kind, Name: written.Name, CopyFrom: written.CopyFrom}
	v.exactlyOne(path, "name or nameExpression", written.Name != "", written.NameExpression != "")
	v.exactlyOne(path, "dataExpression or copyFrom", written.DataExpression != "", written.CopyFrom != "")
	source := written.CopyFrom
	if namespace, name, elsewhere := strings.Cut(source, "/"); elsewhere {
		source = cmp.Or(name, "/")
		v.invalid(path.Child("copyFrom"), namespace, apivalidation.ValidateNamespaceName(namespace, false)...)
	}
	for i, name := range []string{written.Name, source} {
		if name != "" {
			v.invalid(path.Child([]string{"name", "copyFrom"}[i]), name, apivalidation.NameIsDNSSubdomain(name, false)...)
		}
	}
	if written.NameExpression != "" {
		t.NameExpression = v.compile(path.Child("nameExpression"), written.NameExpression, nameRole, variables)
	}
	if written.DataExpression != "" {
		t.Data = v.compile(path.Child("dataExpression"), written.DataExpression, dataRole, variables)
	}
	return t
}

func (v *validator) exactlyOne(path *field.Path, of string, given ...bool) bool {
	switch n := len(slices.DeleteFunc(given, func(set bool) bool { return !set })); n {
	case 0:
		v.add(field.Required(path, "give one of "+of))
	case 1:
		return true
	default:
		v.add(field.Forbidden(path, "give only one of "+of))
	}
	return false
}
