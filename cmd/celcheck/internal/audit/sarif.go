package audit

import (
	"io"
	"strings"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
)

// sarifFormat is only for manifests, as it marks lines of files.
type sarifFormat struct{ findings []policies.Finding }

func (s *sarifFormat) finding(_ io.Writer, f Finding) {
	marked := policies.Finding{Position: *f.Object.Position, Severity: policies.Warning, Rule: strings.ReplaceAll(string(f.Outcome), " ", "-")}
	if f.Outcome == NewlyDenied || f.Outcome == Unknown {
		marked.Severity = policies.Error
	}
	f.Object.Position = nil
	marked.Message = f.String()
	s.findings = append(s.findings, marked)
}

func (s *sarifFormat) end(out io.Writer, _ *summary) error {
	return report.Formats["sarif"](out, s.findings)
}
