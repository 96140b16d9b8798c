package policytest

import (
	"fmt"

	"github.com/fatih/color"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
)

// Status is how a case ended.
type Status string

const (
	Passed  Status = "passed"
	Updated Status = "updated"
	Failed  Status = "failed"
	// Errored is for a case that got no answer.
	Errored Status = "error"
)

// Outcome is what a run of tests found.
type Outcome struct {
	Cases []CaseOutcome `json:"cases"`
	// Coverage is nil when only some cases ran.
	Coverage *Coverage `json:"coverage"`

	requireCoverage bool
}

// CaseOutcome is the verdict on one case.
type CaseOutcome struct {
	policies.Position
	Test    string `json:"test"`
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Problem string `json:"problem,omitempty"`
	Details string `json:"details,omitempty"`

	details report.Lines
}

// Count is the number of cases that ended in one way.
func (o *Outcome) Count(status Status) (n int) {
	for _, c := range o.Cases {
		if c.Status == status {
			n++
		}
	}
	return n
}

// Failed reports whether a case failed, or required coverage is lacking.
func (o *Outcome) Failed() bool {
	return o.Count(Failed) > 0 || o.requireCoverage && len(o.gaps()) > 0
}

func (o *Outcome) gaps() []Gap {
	if o.Coverage == nil {
		return nil
	}
	return o.Coverage.Gaps
}

var statusColors = map[Status]*color.Color{Passed: report.Good, Updated: report.Doubtful, Failed: report.Bad, Errored: report.Bad}

// Lines lists the cases that did not simply pass, or all of them, and then the gaps in coverage.
func (o *Outcome) Lines(all bool) (lines report.Lines) {
	for _, c := range o.Cases {
		if all || c.Status != Passed {
			lines.Add(0, statusColors[c.Status], fmt.Sprintf("%s:%d: %s: %s/%s", c.File, c.Line, c.Status, c.Test, c.Name))
		}
		if c.Problem != "" {
			lines.Add(1, nil, c.Problem)
			lines.Nest(1, c.details)
		}
	}
	for _, gap := range o.gaps() {
		lines.Add(0, report.Doubtful, fmt.Sprintf("%s:%d: not covered: %s: %s %s", gap.File, gap.Line, gap.Policy, gap.Field, gap.Problem))
	}
	return lines
}

// Summary is one line of counts.
func (o *Outcome) Summary() string {
	summary := fmt.Sprintf("ran %s: %d passed, %d failed", report.Count(len(o.Cases), "case"), o.Count(Passed), o.Count(Failed)+o.Count(Errored))
	if updated := o.Count(Updated); updated > 0 {
		summary += fmt.Sprintf(", %d updated", updated)
	}
	if o.Coverage != nil {
		summary += fmt.Sprintf("; covered %d of %d validations and mutations", o.Coverage.Covered, o.Coverage.Total)
	}
	return summary
}

// TestCases are the rows of a JUnit report. A gap in coverage is one too, when it fails the run.
func (o *Outcome) TestCases() (rows []report.TestCase) {
	for _, c := range o.Cases {
		rows = append(rows, report.TestCase{Name: c.Test + "/" + c.Name, Position: c.Position, Failure: c.Problem, Details: c.Details, Errored: c.Status == Errored})
	}
	if o.requireCoverage {
		for _, gap := range o.gaps() {
			rows = append(rows, report.TestCase{Name: "coverage of " + gap.Policy + " " + gap.Field, Position: gap.Position, Failure: gap.Problem})
		}
	}
	return rows
}
