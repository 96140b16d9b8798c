package audit

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
)

// maxExamples keeps a JUnit report, which cannot be streamed, small.
const maxExamples = 100

// junitFormat has a test case for each policy.
type junitFormat struct{ cases map[string]*junitCase }

type junitCase struct {
	findings int
	examples []string
}

// unjudged is no policy's name, as it has spaces.
const unjudged = "objects that could not be judged"

func (j *junitFormat) finding(_ io.Writer, f Finding) {
	name := cmp.Or(f.Policy, "no single policy")
	if f.Outcome == Unknown {
		name = unjudged
	} else if !f.Outcome.fails() {
		return
	}
	c := cmp.Or(j.cases[name], &junitCase{})
	if c.findings++; c.findings <= maxExamples {
		c.examples = append(c.examples, oneLine(f))
	}
	j.cases[name] = c
}

func (j *junitFormat) end(out io.Writer, s *summary) error {
	suite := policies.Position{File: "policies"}
	var cases []report.TestCase
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(s.applied)), maps.Keys(j.cases))))) {
		row := report.TestCase{Name: name, Position: suite, Errored: name == unjudged}
		if c := j.cases[name]; c != nil {
			row.Failure, row.Details = report.Count(c.findings, "finding"), strings.Join(c.examples, "\n")
		} else if !s.applied[name] {
			row.Failure, row.Errored = "not all of its objects could be listed", true
		}
		cases = append(cases, row)
	}
	for _, resource := range slices.Sorted(maps.Keys(s.NotListed)) {
		cases = append(cases, report.TestCase{Name: fmt.Sprint("listing ", resource), Position: suite, Failure: s.NotListed[resource], Errored: true})
	}
	return report.JUnit(out, cases)
}
