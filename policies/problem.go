package policies

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

// problem is kube-apiserver's error, with what helps to show it in a file.
type problem struct {
	*field.Error
	// message replaces a text that would be long or unclear beside the source line.
	message string
	// at is the path to point at, where the error's own is inexact.
	at      *field.Path
	atKey   bool
	warning bool
	// issues are the places within an expression.
	issues []cel.Issue
}

// maxProblems is the most that is shown of one object. Placing each takes a search of the object.
const maxProblems = 1000

// place finds where in the manifest's document each problem is.
func (m parsed) place(problems ...problem) (faults []manifest.Fault) {
	if len(problems) > maxProblems {
		message := fmt.Sprintf("this object has %d errors; only the first %d are shown", len(problems), maxProblems)
		faults, problems = append(faults, manifest.Fault{Offset: m.Offset, Severity: Error, Field: "kind", Type: field.ErrorTypeTooMany, Message: message}), problems[:maxProblems]
	}
	for _, p := range problems {
		f := manifest.Fault{Severity: Error, Field: p.Field, Type: p.Type, Message: p.message}
		if f.Message == "" {
			f.Message = p.ErrorBody()
		}
		if p.warning {
			f.Severity = Warning
		}
		if text, _ := p.BadValue.(string); len(p.issues) == 0 && (manifest.IsTemplate(text) || strings.Contains(text, "${")) {
			f.Message += "; if this is a template, render it first"
		}
		path := p.Field
		if p.at != nil {
			path = p.at.String()
		}
		found, whole := m.Find(path)
		if len(p.issues) > 0 {
			faults = append(faults, placeIssues(f, p.issues, found.Value)...)
			continue
		}
		f.Offset = found.Offset
		if whole && !p.atKey {
			f.Offset = offsetOfValue(found, p.BadValue)
		}
		faults = append(faults, f)
	}
	return faults
}

// offsetOfValue points at a scalar, but at the key of a collection, which may begin lines later.
func offsetOfValue(found yamldoc.Field, bad any) int {
	if found.Value.Scalar != nil {
		return found.Value.Offset
	}
	// An error about a label names the map, and gives the key or value at fault.
	if text, ok := bad.(string); ok {
		for _, f := range found.Value.Fields {
			if f.Key == text {
				return f.Offset
			}
			if f.Value.Scalar == text {
				return f.Value.Offset
			}
		}
	}
	return found.Offset
}

func placeIssues(f manifest.Fault, issues []cel.Issue, expression *yamldoc.Node) (faults []manifest.Fault) {
	source, _ := expression.Scalar.(string)
	offsets := expression.Offsets()
	for _, issue := range issues {
		f.Offset = offsets[offsetOfIssue(source, issue)]
		f.Message = "compilation failed: " + issue.Message
		faults = append(faults, f)
	}
	return faults
}

func offsetOfIssue(source string, issue cel.Issue) int {
	line, column := 1, 1
	for offset, r := range source {
		if cmp.Or(line-issue.Line, column-issue.Column) >= 0 {
			return offset
		}
		column++
		if r == '\n' {
			line, column = line+1, 1
		}
	}
	return len(source)
}
