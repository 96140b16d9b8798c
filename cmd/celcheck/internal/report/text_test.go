package report_test

import (
	"strings"
	"testing"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
)

func TestCaret(t *testing.T) {
	long := strings.Repeat("a", 100)
	for _, test := range []struct {
		line         string
		column       int
		shown, caret string
	}{
		{"a: b", 5, "a: b", "    ^"},
		{"\t日本e\u0301 X", 7, "\t日本e\u0301 X", "\t      ^"},
		{"\x1b[2J\u009b\u202e\rX", 8, "\ufffd[2J\ufffd\ufffd\ufffdX", "       ^"},
		{"b" + long + "X" + long, 102, "..." + long + "X" + long[1:] + "...", strings.Repeat(" ", 103) + "^"},
	} {
		finding := policies.Finding{
			Position: policies.Position{File: "f\n", Line: 1, Column: test.column},
			Severity: policies.Error, Message: "m\x07", SourceLine: test.line, SourceOffset: len(string([]rune(test.line)[:test.column-1])),
		}
		var out strings.Builder
		if err := report.WriteFindings("text", &out, []policies.Finding{finding}); err != nil {
			t.Fatal(err)
		}
		heading := strings.NewReplacer("\n", "\ufffd", "\x07", "\ufffd").Replace(finding.String())
		if want := heading + "\n    1 | " + test.shown + "\n      | " + test.caret + "\n"; out.String() != want {
			t.Errorf("got:\n%swant:\n%s", &out, want)
		}
	}
}
