package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// Audit is one run over many objects. Call Scan or CompareManifests, and then read its Summary.
type Audit struct {
	request simulate.Request
	sink    func([]Finding)
	Summary Summary
	// Ledger, unless nil, keeps what Scan finds.
	Ledger *Ledger
}

// Summary counts what an audit has found.
type Summary struct {
	Objects int `json:"objects"`
	// Unjudged counts the objects whose outcome is unknown.
	Unjudged    int   `json:"unjudged"`
	ByPolicy    Tally `json:"byPolicy"`
	ByNamespace Tally `json:"byNamespace"`
	// NotListed has the reason for each resource that could not be listed to its end.
	NotListed map[string]string `json:"notListed"`
	// NotApplied are the policies that match no resource which stores objects.
	NotApplied []string `json:"notApplied"`
	// Applied has the other policies. The value is false if some of a policy's objects could not be listed.
	Applied map[string]bool `json:"-"`
	// Failed says that some finding calls for attention.
	Failed bool `json:"-"`
}

// Tally counts objects, however many findings each has.
type Tally map[string]map[simulate.Outcome]int

// New returns an audit that judges each object under the request's operation and user.
// It calls sink once for each object, with all that was found about it.
func New(request simulate.Request, sink func([]Finding)) *Audit {
	return &Audit{request: request, sink: sink, Summary: Summary{ByPolicy: Tally{}, ByNamespace: Tally{}, NotListed: map[string]string{}, Applied: map[string]bool{}}}
}

// CompareManifests takes each manifest through admission before and after a change of policies.
func (a *Audit) CompareManifests(ctx context.Context, before, after Admission, manifests []policies.Object) {
	j, request := newJudge(before, after), a.request
	a.Summary.noteApplied(slices.Concat(before.Set.Policies, after.Set.Policies), true)
	for _, m := range manifests {
		request.Object = m.Content
		findings, result, err := j.run(ctx, request)
		reference := referenceTo(m.Content)
		if result != nil {
			reference.Kind, reference.Namespace, reference.Name = result.Kind, result.Namespace, result.Name
		}
		reference.Position = &m.Position
		a.add(reference, findings, err)
	}
}

func referenceTo(o object.Map) Reference {
	return Reference{APIVersion: object.Text(o, "apiVersion"), Kind: object.Text(o, "kind"), Namespace: object.Namespace(o), Name: object.Name(o)}
}

// add takes all that was found about one object, or why nothing could be.
func (a *Audit) add(reference Reference, findings []Finding, err error) {
	if err != nil {
		findings = unknown(err)
	}
	s := &a.Summary
	s.Objects++
	for i, f := range findings {
		findings[i].Object = reference
		s.Failed = s.Failed || f.Fails()
		if f.Outcome == simulate.Unknown {
			s.Unjudged++
		}
		if !slices.ContainsFunc(findings[:i], func(other Finding) bool { return other.Outcome == f.Outcome }) {
			s.ByNamespace.count(reference.Namespace, f.Outcome)
		}
		if !slices.ContainsFunc(findings[:i], func(other Finding) bool { return other.Outcome == f.Outcome && other.Policy == f.Policy }) {
			s.ByPolicy.count(f.Policy, f.Outcome)
		}
	}
	a.sink(findings)
}

func (t Tally) count(key string, outcome simulate.Outcome) {
	if t[key] == nil {
		t[key] = map[simulate.Outcome]int{}
	}
	t[key][outcome]++
}

func (s *Summary) noteApplied(applied []*policies.Joined, complete bool) {
	for _, policy := range applied {
		soFar, seen := s.Applied[policy.Name]
		s.Applied[policy.Name] = complete && (soFar || !seen)
	}
}

// Err says why the audit is not complete. It is nil when it is.
func (s *Summary) Err() error {
	var errs []error
	for _, resource := range slices.Sorted(maps.Keys(s.NotListed)) {
		errs = append(errs, fmt.Errorf("could not list %s: %s", resource, s.NotListed[resource]))
	}
	if s.Unjudged > 0 {
		errs = append(errs, fmt.Errorf("could not judge %d of the objects", s.Unjudged))
	}
	if s.Objects == 0 && len(s.NotListed) == 0 {
		errs = append(errs, errors.New("nothing to check: found no object of a kind that the policies match"))
	}
	return errors.Join(errs...)
}
