package policies

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/manifest"
)

// Compile makes a validation of an expression of any type, with the policy's variables and params. It is for trying an expression out.
// The findings are placed within the source, under the name <expression>.
func (p *Policy) Compile(source string, version Version) (Validation, []Finding) {
	v := validator{version: version, hasParams: p.ParamKind != nil}
	compiled := v.compile(field.NewPath("expression"), source, variableRole, p.Variables)
	var faults []manifest.Fault
	for _, problem := range v.problems {
		if len(problem.issues) == 0 {
			faults = append(faults, manifest.Fault{Severity: Error, Message: problem.message})
		}
		for _, issue := range problem.issues {
			faults = append(faults, manifest.Fault{Offset: offsetOfIssue(source, issue), Severity: Error, Message: issue.Message})
		}
	}
	return Validation{Expression: compiled}, (&manifest.File{Name: "<expression>", Text: source}).Findings(faults...)
}
