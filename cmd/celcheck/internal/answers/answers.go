// Package answers words what admission did to objects, and why.
package answers

import (
	"fmt"
	"io"
	"strings"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/policies"
)

// Answer is the result for one input.
type Answer struct {
	*simulate.Result
	Position policies.Position
	// Explanation is empty unless it was asked for.
	Explanation report.Lines
}

// Formats are the ways to write answers, by the name that --output gives them.
var Formats = map[string]func(io.Writer, []Answer) error{"text": writeText, "json": writeJSON, "sarif": writeSARIF, "junit": writeJUnit}

// Summary is one line that counts the outcomes.
func Summary(answers []Answer) string {
	counts := map[simulate.Outcome]int{}
	for _, a := range answers {
		counts[a.Outcome()]++
	}
	var parts []string
	for _, outcome := range []simulate.Outcome{
		simulate.Allowed, simulate.Generated, simulate.Patched, simulate.Audited, simulate.Observed, simulate.Warned, simulate.Denied, simulate.Unknown,
	} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	return "evaluated " + report.Count(len(answers), "object") + ": " + strings.Join(parts, ", ")
}
