package answers

import (
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/policies"
)

type jsonResult struct {
	File             string              `json:"file"`
	Line             int                 `json:"line"`
	Outcome          simulate.Outcome    `json:"outcome"`
	Allowed          bool                `json:"allowed"`
	Code             int32               `json:"code"`
	Reason           metav1.StatusReason `json:"reason"`
	Message          string              `json:"message"`
	Warnings         []string            `json:"warnings"`
	AuditAnnotations map[string]string   `json:"auditAnnotations"`
	Unknown          []string            `json:"unknown,omitempty"`
	Explanation      string              `json:"explanation,omitempty"`
	Generated        []map[string]any    `json:"generated,omitempty"`
	Object           any                 `json:"object"`
}

func writeJSON(out io.Writer, answers []Answer) error {
	results := make([]jsonResult, len(answers))
	for i, a := range answers {
		results[i] = jsonResult{
			File: a.Position.File, Line: a.Position.Line, Outcome: a.Outcome(),
			Allowed: a.Allowed, Code: a.Code, Reason: a.Reason, Message: a.Message,
			Warnings: a.Warnings, AuditAnnotations: a.AuditAnnotations, Unknown: a.Unknown, Explanation: a.Explanation.Plain(),
		}
		for _, g := range a.Generated() {
			results[i].Generated = append(results[i].Generated, g.Object)
		}
		if a.Object != nil {
			results[i].Object = a.Object
		}
	}
	return report.JSON(out, map[string]any{"results": results})
}

func writeSARIF(out io.Writer, answers []Answer) error {
	var findings []policies.Finding
	for _, a := range answers {
		for _, n := range notes(a.Result) {
			finding := policies.Finding{Position: a.Position, Severity: policies.Warning, Rule: n.rule, Message: a.Subject() + ": " + n.text}
			if n.fatal {
				finding.Severity = policies.Error
			}
			findings = append(findings, finding)
		}
	}
	return report.Formats["sarif"](out, findings)
}

func writeJUnit(out io.Writer, answers []Answer) error {
	cases := make([]report.TestCase, len(answers))
	for i, a := range answers {
		cases[i] = report.TestCase{Name: a.Subject(), Position: a.Position, Errored: len(a.Unknown) > 0}
		all := notes(a.Result)
		if first := slices.IndexFunc(all, func(n note) bool { return n.fatal }); first >= 0 {
			cases[i].Failure, cases[i].Details = all[first].text, Details(a.Result).Plain()+a.Explanation.Plain()
		}
	}
	return report.JUnit(out, cases)
}
