package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/celgate/celgate/cmd/celcheck/internal/merge"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies/manifest"
)

// leavesOut is true for an answer that -q hides, or that is all in the manifest which -o yaml has printed.
func (o *evalOptions) leavesOut(a answer) bool {
	isYAML, outcome := o.output.name == "yaml", a.Outcome()
	return len(a.reported.Findings) == 0 && ((o.quiet || isYAML) && outcome == simulate.Allowed || isYAML && outcome == simulate.Patched)
}

// writeAdmitted prints each manifest that would be stored. It has the mutations' changes, but not the server's defaults.
func writeAdmitted(out io.Writer, answers []answer) error {
	var admitted []map[string]any
	for _, a := range answers {
		if !a.Allowed || a.Object == nil {
			continue
		}
		written := a.input
		if simulate.IsReview(written) {
			written = a.Submitted
		}
		mutated, err := merge.Apply(written, merge.Between(engine.WithoutPatchesAnnotation(a.Submitted), engine.WithoutPatchesAnnotation(a.Object)))
		switch {
		case !a.Patched():
			mutated = written
		case err != nil: // The change is within a default.
			mutated = engine.WithoutPatchesAnnotation(a.Object)
		}
		admitted = append(admitted, mutated)
	}
	text, err := manifest.Marshal(admitted...)
	if err == nil {
		_, err = io.WriteString(out, text)
	}
	return err
}

func countOutcomes(answers []answer) string {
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

// verdict names each thing that was lacking once, at the first input that needed it.
func (o *evalOptions) verdict(all []answer) error {
	var lacking []error
	seen := map[string]bool{}
	for _, a := range all {
		for _, what := range a.Unknown {
			if !seen[what] {
				seen[what], lacking = true, append(lacking, fmt.Errorf("%s: cannot tell: %s", a.reported.Position, what))
			}
		}
	}
	failing := failOnChoices[:slices.Index(failOnChoices, o.failOn)+1]
	if lacking == nil && slices.ContainsFunc(all, func(a answer) bool { return slices.Contains(failing, string(a.Outcome())) }) {
		return errFailed
	}
	return errors.Join(lacking...)
}
