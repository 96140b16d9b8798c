package policies

import (
	"regexp"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/celgate/celgate/cel"
)

const maxConditions = 64

// role is what an expression is for.
type role int

const (
	conditionRole role = iota
	variableRole
	validationRole
	messageRole
	annotationRole
	applyConfigurationRole
	jsonPatchRole
	nameRole
	dataRole
	manifestRole
)

var yields = map[role]cel.Yield{
	conditionRole:          cel.Bool,
	variableRole:           cel.Anything,
	validationRole:         cel.Bool,
	messageRole:            cel.String,
	annotationRole:         cel.StringOrNull,
	applyConfigurationRole: cel.ApplyConfiguration,
	jsonPatchRole:          cel.JSONPatches,
	nameRole:               cel.Name,
	dataRole:               cel.Data,
	manifestRole:           cel.Manifest,
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// compile returns nil for an expression that it reports.
func (v *validator) compile(path *field.Path, source string, r role, variables []cel.Variable) *cel.Expression {
	options := cel.Options{
		Version:     v.version,
		Params:      v.hasParams,
		Authorizer:  r != messageRole && !v.noAuthorizer,
		NoVariables: v.noVariables || r == conditionRole,
		Variables:   variables,
		Extended:    v.extended,
		Stored:      v.stored || v.wasAccepted(r, source),
	}
	expression, err := cel.Compile(source, yields[r], options)
	if err == nil {
		return expression
	}
	p := problem{Error: field.InternalError(path, err), message: err.Detail + resultHint(err.Detail, r), issues: withHints(err.Issues, source, r, options)}
	switch err.Type {
	case apiservercel.ErrorTypeRequired:
		p.Error = field.Required(path, err.Detail)
	case apiservercel.ErrorTypeInvalid:
		p.Error = field.Invalid(path, source, err.Detail)
	}
	v.problems = append(v.problems, p)
	return nil
}

func (v *validator) conditions(path *field.Path, conditions []admissionregistrationv1.MatchCondition) (compiled []Condition) {
	if len(conditions) > maxConditions {
		v.add(field.TooMany(path, len(conditions), maxConditions))
	}
	names := map[string]bool{}
	for i, condition := range conditions {
		path := path.Index(i)
		result := Condition{Name: condition.Name}
		if isBlank(condition.Expression) {
			v.add(field.Required(path.Child("expression"), ""))
		} else {
			result.Expression = v.compile(path.Child("expression"), condition.Expression, conditionRole, nil)
		}
		compiled = append(compiled, result)
		if condition.Name == "" {
			v.add(field.Required(path.Child("name"), ""))
			continue
		}
		v.invalid(path.Child("name"), condition.Name, validation.IsQualifiedName(condition.Name)...)
		if repeats(names, condition.Name) {
			v.add(field.Duplicate(path.Child("name"), condition.Name))
		}
	}
	return compiled
}

var (
	identifier    = regexp.MustCompile(`^[_a-zA-Z][_a-zA-Z0-9]*$`)
	reservedWords = strings.Fields(`as break const continue else false for function if import in let loop
		namespace null package return true var void while`)
)

func (v *validator) variables(path *field.Path, variables []admissionregistrationv1.Variable) (compiled []cel.Variable) {
	for i, variable := range variables {
		path := path.Index(i)
		if isBlank(variable.Name) {
			v.add(field.Required(path.Child("name"), "name is not specified"))
		} else if !identifier.MatchString(variable.Name) || slices.Contains(reservedWords, variable.Name) {
			v.invalid(path.Child("name"), variable.Name, "must be a valid CEL identifier")
		}
		if isBlank(variable.Expression) {
			v.add(field.Required(path.Child("expression"), "expression is not specified"))
			continue
		}
		expression := v.compile(path.Child("expression"), variable.Expression, variableRole, compiled)
		compiled = append(compiled, cel.Variable{Name: variable.Name, Expression: expression})
	}
	return compiled
}
