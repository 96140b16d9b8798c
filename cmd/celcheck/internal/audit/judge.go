package audit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/patch"
	"github.com/celgate/celgate/policies"
)

// Admission is a set of policies, and what they depend on.
type Admission struct {
	Set   policies.Set
	World engine.World
}

// side is an Admission that is ready to answer.
type side struct {
	Admission
	simulator *simulate.Simulator
}

func newSide(a Admission) *side { return &side{a, simulate.New(a.Set, a.World)} }

// judge audits by one side, or compares two. The findings do not name the object yet, but the result does.
func judge(ctx context.Context, sides []*side, request simulate.Request) (findings []Finding, last *simulate.Result, err error) {
	var results []*simulate.Result
	for _, s := range sides {
		if len(s.Set.Exceptions) > 0 {
			request.Trace = engine.Matches // for what they hide
		}
		if last, err = s.simulator.Run(ctx, request); err != nil {
			return nil, nil, err
		}
		if last.Unknown != nil {
			return nil, last, errors.New(strings.Join(last.Unknown, "; "))
		}
		if last.Mutation == nil && last.Validation == nil {
			return nil, last, errors.New("kube-apiserver would refuse it before admission: celcheck eval says why")
		}
		results = append(results, last)
	}
	if len(sides) == 1 {
		return sides[0].violations(last), last, nil
	}
	return append(compare(sides[0], sides[1], results[0], results[1]), generationChanges(results[0], results[1])...), last, nil
}

func (s *side) violations(result *simulate.Result) (findings []Finding) {
	if !result.Allowed && result.Failures() == nil {
		return []Finding{{Outcome: Unknown, Message: refusal(result)}}
	}
	for _, f := range result.Failures() {
		if result.InGeneration(f) {
			findings = append(findings, s.finding(NotGenerated, f))
		} else {
			findings = append(findings, s.finding(outcomeOf(f), f))
		}
	}
	if result.Validation != nil {
		for _, excuse := range result.Validation.Excused {
			for _, f := range excuse.Hidden {
				hidden := s.finding(Excused, f)
				hidden.Exception = excuse.Exception
				findings = append(findings, hidden)
			}
		}
	}
	return findings
}

func outcomeOf(f engine.Failure) Outcome {
	switch effect := simulate.OutcomeOf(f); {
	case f.Existing:
		return Existing
	case effect == simulate.Allowed:
		return Ignored
	default:
		return Outcome(effect)
	}
}

func compare(oldSide, newSide *side, before, after *simulate.Result) []Finding {
	switch {
	case before.Allowed && !after.Allowed:
		return newSide.denials(NewlyDenied, after)
	case !after.Allowed:
		return nil
	case !before.Allowed:
		return append(oldSide.denials(NewlyAllowed, before), patchChanges(before, after)...)
	}
	return patchChanges(before, after)
}

func (s *side) denials(outcome Outcome, result *simulate.Result) (findings []Finding) {
	for _, f := range result.Failures() {
		if f.Deny {
			findings = append(findings, s.finding(outcome, f))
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
	for _, operation := range patch.Diff(engine.WithoutPatchesAnnotation(before.Object), engine.WithoutPatchesAnnotation(after.Object)) {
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
