package audit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// Admission is a set of policies, and what they depend on.
type Admission struct {
	Set      policies.Set
	World    engine.World
	Settings engine.Settings
}

// judge audits objects by one Admission, or compares two.
type judge struct {
	simulators []*simulate.Simulator
}

func newJudge(admissions ...Admission) (j judge) {
	for _, a := range admissions {
		j.simulators = append(j.simulators, simulate.New(a.Set, a.World, a.Settings))
	}
	return j
}

// run also returns the last result, if there is one. The findings do not name the object yet.
func (j judge) run(ctx context.Context, request simulate.Request) (findings []Finding, last *simulate.Result, err error) {
	var results []*simulate.Result
	for _, simulator := range j.simulators {
		if last, err = simulator.Run(ctx, request); err != nil {
			return nil, nil, err
		}
		if last.Unknown != nil {
			return nil, last, errors.New(strings.Join(last.Unknown, "; "))
		}
		if !last.Allowed && last.Mutation == nil && last.Validation == nil {
			return nil, last, errors.New("kube-apiserver would refuse it before admission: celcheck eval says why")
		}
		results = append(results, last)
	}
	if len(results) == 1 {
		return violations(last), last, nil
	}
	return append(compare(results[0], results[1]), generationChanges(results[0], results[1])...), last, nil
}

func violations(result *simulate.Result) (findings []Finding) {
	if !result.Allowed && result.Failures() == nil {
		return []Finding{{Outcome: simulate.Unknown, Message: refusal(result)}}
	}
	for _, f := range result.Failures() {
		outcome := simulate.OutcomeOf(f)
		switch {
		case result.InGeneration(f):
			outcome = NotGenerated
		case f.Effect == engine.Existing:
			outcome = Existing
		case f.Effect == engine.Ignored:
			outcome = Ignored
		}
		findings = append(findings, findingOf(outcome, f))
	}
	if result.Validation == nil {
		return findings
	}
	for _, use := range result.Validation.Exceptions {
		for _, f := range use.Hidden {
			hidden := findingOf(Excused, f)
			hidden.Exception = use.Exception
			findings = append(findings, hidden)
		}
	}
	return findings
}

func compare(before, after *simulate.Result) []Finding {
	switch {
	case before.Allowed && !after.Allowed:
		return denials(NewlyDenied, after)
	case !after.Allowed:
		return nil
	case !before.Allowed:
		return append(denials(NewlyAllowed, before), patchChanges(before, after)...)
	}
	return patchChanges(before, after)
}

func denials(outcome simulate.Outcome, result *simulate.Result) (findings []Finding) {
	for _, f := range result.Failures() {
		if f.Effect == engine.Denied {
			findings = append(findings, findingOf(outcome, f))
		}
	}
	if findings == nil {
		return []Finding{{Outcome: outcome, Message: refusal(result)}}
	}
	return findings
}

// patchChanges names the paths at which the two admitted objects differ, and never their values.
func patchChanges(before, after *simulate.Result) []Finding {
	var paths []string
	for _, operation := range object.Diff(engine.WithoutPatchesAnnotation(before.Object), engine.WithoutPatchesAnnotation(after.Object)) {
		paths = append(paths, operation.Op+" "+operation.Path)
	}
	if paths == nil {
		return nil
	}
	old, current := patchers(before), patchers(after)
	added := slices.DeleteFunc(slices.Clone(current), func(name string) bool { return slices.Contains(old, name) })
	gone := slices.DeleteFunc(slices.Clone(old), func(name string) bool { return slices.Contains(current, name) })
	outcome, names := PatchChanged, slices.Concat(added, gone)
	switch {
	case len(names) == 0:
		names = current
	case len(gone) == 0:
		outcome = NewlyPatched
	case len(added) == 0:
		outcome = NoLongerPatched
	}
	return []Finding{{Outcome: outcome, Policy: strings.Join(names, ","), Message: strings.Join(paths, ", ")}}
}

func patchers(result *simulate.Result) (names []string) {
	if result.Patched() {
		for _, change := range result.Mutation.Changes {
			if !change.Observed {
				names = append(names, change.Policy)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
