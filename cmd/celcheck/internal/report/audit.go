package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// maxExamples keeps a JUnit report, which cannot be streamed, small.
const maxExamples = 100

// unjudged is no policy's name, as it has spaces.
const unjudged = "objects that could not be judged"

// Audit turns an audit's findings into results. For JUnit it also makes a test case of each policy.
type Audit struct {
	Writer Writer

	failures map[string]int
	examples map[string]Lines
}

// Add writes one finding.
func (a *Audit) Add(f audit.Finding) {
	result := Result{Heading: Line{Text: strings.Join(strings.Fields(f.String()), " ")}, Data: f}
	if f.Object.Position != nil {
		result.Position, f.Object.Position = *f.Object.Position, nil
		rule := strings.ReplaceAll(string(f.Outcome), " ", "-")
		result.Findings = []policies.Finding{Problem(rule, f.String(), f.Outcome == audit.NewlyDenied || f.Outcome == simulate.Unknown)}
	}
	a.Writer.Add(result)

	name := cmp.Or(f.Policy, "no single policy")
	if f.Outcome == simulate.Unknown {
		name = unjudged
	} else if !f.Fails() {
		return
	}
	if a.failures == nil {
		a.failures, a.examples = map[string]int{}, map[string]Lines{}
	}
	a.failures[name]++
	if a.failures[name] <= maxExamples {
		a.examples[name] = append(a.examples[name], result.Heading)
	}
}

// Close ends the report.
func (a *Audit) Close(s audit.Summary) error {
	addCase := func(name, problem string, unanswered bool) {
		result := Result{Name: name, Position: policies.Position{File: "policies"}, Unanswered: unanswered, Details: func() Lines { return a.examples[name] }}
		// SARIF would take these for findings of their own.
		if _, isJUnit := a.Writer.(*junitWriter); isJUnit && problem != "" {
			result.Findings = []policies.Finding{Problem("", problem, true)}
		}
		a.Writer.Add(result)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.Applied)), maps.Keys(a.failures))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch {
		case a.failures[name] > 0:
			addCase(name, Count(a.failures[name], "finding"), name == unjudged)
		case !s.Applied[name]:
			addCase(name, "not all of its objects could be listed", true)
		default:
			addCase(name, "", false)
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(s.NotListed)) {
		addCase("listing "+resource, s.NotListed[resource], true)
	}
	return a.Writer.Close(Summary{Text: auditSummary(s), Data: map[string]any{"summary": s}})
}

func auditSummary(s audit.Summary) string {
	var text strings.Builder
	if len(s.ByPolicy) > 0 {
		fmt.Fprintln(&text)
		writeTally(&text, "POLICY", s.ByPolicy)
		writeTally(&text, "NAMESPACE", s.ByNamespace)
	}
	if len(s.NotApplied) > 0 {
		fmt.Fprintln(&text, "not applied, for lack of a binding or of a stored kind that they match:", strings.Join(s.NotApplied, ", "))
	}
	fmt.Fprintln(&text, "objects checked:", s.Objects)
	return text.String()
}

// writeTally makes a table with a column for each outcome that occurred.
func writeTally(text *strings.Builder, title string, t audit.Tally) {
	var outcomes []simulate.Outcome
	for _, counts := range t {
		outcomes = slices.AppendSeq(outcomes, maps.Keys(counts))
	}
	outcomes = slices.Compact(slices.Sorted(slices.Values(outcomes)))
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, title)
	for _, outcome := range outcomes {
		fmt.Fprint(table, "\t", strings.ToUpper(string(outcome)))
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprint(table, "\n", Printable(cmp.Or(key, "(none)")))
		for _, outcome := range outcomes {
			fmt.Fprint(table, "\t", t[key][outcome])
		}
	}
	fmt.Fprint(table, "\n\n")
	_ = table.Flush() // Writing to memory cannot fail.
}
