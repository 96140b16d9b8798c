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

// Results are what a run of tests found.
type Results struct {
	Cases []CaseResult
	// Coverage is nil when only some cases ran.
	Coverage *Coverage

	requireCoverage bool
}

// CaseResult is the verdict on one case.
type CaseResult struct {
	policies.Position
	Test    string `json:"test"`
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Problem string `json:"problem,omitempty"`
	Details string `json:"details,omitempty"`

	details report.Lines
}

// Count is the number of cases that ended in one way.
func (r *Results) Count(status Status) (n int) {
	for _, c := range r.Cases {
		if c.Status == status {
			n++
		}
	}
	return n
}

// Failed reports whether a case failed, or required coverage is lacking.
func (r *Results) Failed() bool {
	return r.Count(Failed) > 0 || r.requireCoverage && len(r.gaps()) > 0
}

func (r *Results) gaps() []Gap {
	if r.Coverage == nil {
		return nil
	}
	return r.Coverage.Gaps
}

var statusColors = map[Status]*color.Color{Passed: report.Good, Updated: report.Doubtful, Failed: report.Bad, Errored: report.Bad}

// Write reports each case, and then the gaps in coverage. In text, a case that simply passed is listed only if all is set.
func (r *Results) Write(w report.Writer, all bool) error {
	for _, c := range r.Cases {
		result := report.Result{Position: c.Position, Name: c.Test + "/" + c.Name, Unanswered: c.Status == Errored, Data: c}
		if all || c.Status != Passed {
			result.Heading = report.Line{Color: statusColors[c.Status], Text: fmt.Sprintf("%s:%d: %s: %s", c.File, c.Line, c.Status, result.Name)}
		}
		if c.Problem != "" {
			result.Findings = []policies.Finding{report.Problem("", c.Problem, true)}
			result.Details = func() report.Lines { return append(report.Lines{{Text: c.Problem}}, c.details...) }
		}
		w.Add(result)
	}
	for _, gap := range r.gaps() {
		heading := fmt.Sprintf("%s:%d: not covered: %s: %s %s", gap.File, gap.Line, gap.Policy, gap.Field, gap.Problem)
		result := report.Result{Position: gap.Position, Heading: report.Line{Color: report.Doubtful, Text: heading}}
		if r.requireCoverage {
			result.Name, result.Findings = "coverage of "+gap.Policy+" "+gap.Field, []policies.Finding{report.Problem("", gap.Problem, true)}
		}
		w.Add(result)
	}
	return w.Close(report.Summary{Data: map[string]any{"coverage": r.Coverage}})
}

// Summary is one line of counts.
func (r *Results) Summary() string {
	summary := fmt.Sprintf("ran %s: %d passed, %d failed", report.Count(len(r.Cases), "case"), r.Count(Passed), r.Count(Failed)+r.Count(Errored))
	if updated := r.Count(Updated); updated > 0 {
		summary += fmt.Sprintf(", %d updated", updated)
	}
	if r.Coverage != nil {
		summary += fmt.Sprintf("; covered %d of %d validations and mutations", r.Coverage.Covered, r.Coverage.Total)
	}
	return summary
}
