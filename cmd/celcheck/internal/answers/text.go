package answers

import (
	"fmt"
	"io"
	"slices"

	"github.com/fatih/color"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/engine"
)

var outcomeColors = map[simulate.Outcome]*color.Color{
	simulate.Unknown: report.Bad, simulate.Denied: report.Bad,
	simulate.Warned: report.Doubtful, simulate.Observed: report.Doubtful, simulate.Audited: report.Doubtful,
	simulate.Patched: report.Good, simulate.Allowed: report.Good,
}

func writeText(out io.Writer, answers []Answer) error {
	var lines report.Lines
	for _, a := range answers {
		outcome := a.Outcome()
		heading := fmt.Sprintf("%s:%d: %s: %s", a.Position.File, a.Position.Line, a.Subject(), outcome)
		if outcome == simulate.Allowed && !a.Matched() {
			heading += ", no policy matched"
		}
		lines.Add(0, outcomeColors[outcome], heading)
		lines.Nest(1, Details(a.Result))
		lines.Nest(1, a.Explanation)
	}
	_, err := io.WriteString(out, lines.Colored())
	return err
}

// Details has a line for each failure, and shows the mutations as a diff.
func Details(r *simulate.Result) (lines report.Lines) {
	for _, n := range notes(r) {
		lines.Add(0, nil, n.text)
	}
	for _, c := range r.Changes() {
		text := "patched by " + named(c.Policy, c.Binding)
		if c.Observed {
			text = "would be " + text
		}
		if line := (report.Line{Text: text}); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if r.Patched() {
		lines.Nest(1, report.ObjectDiff(r.Submitted, r.Object))
	}
	return lines
}

// note is one thing that is wrong with an input.
type note struct {
	rule, text string
	fatal      bool
}

func notes(r *simulate.Result) (all []note) {
	for _, what := range r.Unknown {
		all = append(all, note{"unknown", "cannot tell: " + what, true})
	}
	for _, path := range r.UnknownFields {
		all = append(all, note{"unknown-field", fmt.Sprintf("warning: unknown field %q is dropped", path), false})
	}
	if refusal := r.Refusal(); refusal != "" {
		all = append(all, note{"refused", "refused: " + refusal, true})
	}
	for _, f := range r.Failures() {
		all = append(all, note{f.Policy, fmt.Sprintf("%s %s: %s", action(f), named(f.Policy, f.Binding), f.Message), f.Deny})
	}
	return all
}

func action(f engine.Failure) string {
	switch outcome := simulate.OutcomeOf(f); {
	case outcome == simulate.Observed:
		return "would be denied by"
	case outcome != simulate.Allowed:
		return string(outcome) + " by"
	case f.Errored:
		return "ignored an error of"
	}
	return "let through by"
}

// named leaves out a binding that has its policy's name.
func named(policy, binding string) string {
	if binding == "" || binding == policy {
		return policy
	}
	return policy + " (binding " + binding + ")"
}
