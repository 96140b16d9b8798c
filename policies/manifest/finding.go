package manifest

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Severity is Error for what would be refused, Warning for what is probably a mistake, and Info for what may be meant.
type Severity string

const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Position is a place in a Source. Lines and columns count from 1, and columns count characters.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Finding is something wrong at one place.
type Finding struct {
	Position
	Severity Severity `json:"severity"`
	// Field is a path within the object, and empty when the text could not be read as an object.
	Field   string          `json:"field"`
	Type    field.ErrorType `json:"type"`
	Message string          `json:"message"`
	// SourceLine is the line of the text, and SourceOffset the finding's place in it, in bytes.
	SourceLine   string `json:"-"`
	SourceOffset int    `json:"-"`
	// Rule names the lint rule that gave the advice, if one did.
	Rule string `json:"rule,omitempty"`
}

func (f Finding) String() string {
	if f.Rule != "" {
		f.Message += " [" + f.Rule + "]"
	}
	if f.Field == "" {
		return fmt.Sprintf("%s: %s: %s", f.Position, f.Severity, f.Message)
	}
	return fmt.Sprintf("%s: %s: %s: %s", f.Position, f.Severity, f.Field, f.Message)
}

// Errors has a line for each finding that is an error, and is nil when none is.
func Errors(findings []Finding) error {
	var errs []error
	for _, f := range findings {
		if f.Severity == Error {
			errs = append(errs, errors.New(f.String()))
		}
	}
	return errors.Join(errs...)
}

// Fault is a Finding whose place is a byte offset. It has no file yet, so it stays right when its text moves.
type Fault struct {
	Offset   int
	Severity Severity
	Field    string
	Type     field.ErrorType
	Message  string
	// Stray is set when the fault is that a document is no Kubernetes object.
	Stray *Stray
}

// At turns the fault into a Finding.
func (f Fault) At(position Position) Finding {
	return Finding{Position: position, Severity: f.Severity, Field: f.Field, Type: f.Type, Message: f.Message}
}

func unreadable(offset int, message string) *Fault {
	return &Fault{Offset: offset, Severity: Error, Type: field.ErrorTypeInvalid, Message: message}
}
