// Package report writes what celcheck finds, for people and for programs. Every command hands its results to one Writer,
// which has one implementation for each format.
package report

import (
	"fmt"
	"io"
	"runtime/debug"

	"github.com/celgate/celgate/policies"
)

// Result is one thing that a command has checked, or has found. A format leaves out a result that lacks the part it shows.
type Result struct {
	Position policies.Position
	// Name says what was checked, and makes the result a test case in JUnit.
	Name string
	// Findings are what is wrong. SARIF shows each, and JUnit the first error.
	Findings []policies.Finding
	// Unanswered says that the check could not be made, which JUnit tells from a failure.
	Unanswered bool

	// Heading is the result's first line in text. Details gives the rest, and may be nil.
	Heading Line
	Details func() Lines
	// Data is the result in JSON.
	Data any
}

// Problem is a finding about a whole Result: an error if it is fatal, and otherwise a warning.
func Problem(rule, message string, fatal bool) policies.Finding {
	if fatal {
		return policies.Finding{Severity: policies.Error, Rule: rule, Message: message}
	}
	return policies.Finding{Severity: policies.Warning, Rule: rule, Message: message}
}

// For gives the result with no more than a format shows, so that it can be kept without all that it was made from.
func (r Result) For(format string) Result {
	if format == "json" {
		r.Details = nil
		return r
	}
	details := r.details()
	r.Details, r.Data = func() Lines { return details }, nil
	return r
}

func (r Result) details() Lines {
	if r.Details == nil {
		return nil
	}
	return r.Details()
}

// Summary ends a report. Text goes after the results, and Data has further fields for JSON.
type Summary struct {
	Text string
	Data map[string]any
}

// Writer writes results in one format. Text and JSON are written as they come. Close reports any error in writing.
type Writer interface {
	Add(Result)
	Close(Summary) error
}

// NewWriter writes "text", "json", "sarif" or "junit". In JSON, the results are a list under the key listName.
func NewWriter(format, listName string, out io.Writer) Writer {
	switch format {
	case "json":
		return &jsonWriter{out: out, listName: listName}
	case "sarif":
		return &sarifWriter{out: out}
	case "junit":
		return &junitWriter{out: out}
	}
	return &textWriter{out: out}
}

// Version is the module's version, which Go records in a build from a tag or a checkout.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

// Count puts a number before a noun whose plural ends in s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
