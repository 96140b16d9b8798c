package policies

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/manifest"
)

// Try gives the policy one validation: an expression of any type, which may use its variables and params. It is for trying an expression out.
// The findings are placed within the source, under the name <expression>.
func (p *Policy) Try(source string, version Version) []Finding {
	v := validator{version: version, hasParams: p.ParamKind != nil, extended: p.ExtendedCEL()}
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
	p.Validations = []Validation{{Expression: compiled}}
	p.Lookups = p.findLookups()
	return (&manifest.File{Name: "<expression>", Text: source}).Findings(faults...)
}
