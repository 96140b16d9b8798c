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
	isYAML, outcome := o.output.name == "yaml", a.outcome
	return len(a.reported.Findings) == 0 && ((o.quiet || isYAML) && outcome == simulate.Allowed || isYAML && outcome == simulate.Patched)
}

// admitted gives the manifest that would be stored, or nil. It has the mutations' changes, but not the server's defaults.
func admitted(written map[string]any, result *simulate.Result) map[string]any {
	if !result.Allowed || result.Object == nil {
		return nil
	}
	if simulate.IsReview(written) {
		written = result.Submitted
	}
	if !result.Patched() {
		return written
	}
	stored := engine.WithoutPatchesAnnotation(result.Object)
	mutated, err := merge.Apply(written, merge.Between(engine.WithoutPatchesAnnotation(result.Submitted), stored))
	if err != nil { // The change is within a default.
		return stored
	}
	return mutated
}

func writeAdmitted(out io.Writer, answers []answer) error {
	var manifests []map[string]any
	for _, a := range answers {
		if a.admitted != nil {
			manifests = append(manifests, a.admitted)
		}
	}
	text, err := manifest.Marshal(manifests...)
	if err == nil {
		_, err = io.WriteString(out, text)
	}
	return err
}

func countOutcomes(answers []answer) string {
	counts := map[simulate.Outcome]int{}
	for _, a := range answers {
		counts[a.outcome]++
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
		for _, what := range a.unknown {
			if !seen[what] {
				seen[what], lacking = true, append(lacking, fmt.Errorf("%s: cannot tell: %s", a.reported.Position, what))
			}
		}
	}
	failing := failOnChoices[:slices.Index(failOnChoices, o.failOn)+1]
	if lacking == nil && slices.ContainsFunc(all, func(a answer) bool { return slices.Contains(failing, string(a.outcome)) }) {
		return errFailed
	}
	return errors.Join(lacking...)
}
