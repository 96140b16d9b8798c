package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/celgate/celgate/policies"
)

// Report writes findings as they come, and keeps only counts.
type Report struct {
	out      *bufio.Writer
	format   format
	progress *progressbar.ProgressBar
	summary  summary
	// failed is whether any finding calls for attention.
	failed bool
}

// format is one way to write a report. Errors in writing come out when the buffer is flushed.
type format interface {
	finding(out io.Writer, f Finding)
	end(out io.Writer, s *summary) error
}

type summary struct {
	Objects int `json:"objects"`
	// Unjudged counts the objects whose outcome is Unknown.
	Unjudged    int   `json:"unjudged"`
	ByPolicy    tally `json:"byPolicy"`
	ByNamespace tally `json:"byNamespace"`
	// NotListed has the reason for each resource that could not be listed to its end.
	NotListed map[string]string `json:"notListed"`
	// NotApplied are the policies that match no resource which stores objects.
	NotApplied []string `json:"notApplied"`

	applied map[string]bool // by the name of each policy; false if its listing failed
}

// tally counts objects, however many findings each has.
type tally map[string]map[Outcome]int

var formats = map[string]func() format{
	"text":  func() format { return &textFormat{} },
	"json":  func() format { return &jsonFormat{} },
	"junit": func() format { return &junitFormat{map[string]*junitCase{}} },
	"sarif": func() format { return &sarifFormat{} },
}

// NewReport writes text, json, junit or sarif to out. It shows its progress on terminal, which may be io.Discard.
func NewReport(formatName string, out, terminal io.Writer) *Report {
	return &Report{
		out:    bufio.NewWriter(out),
		format: formats[formatName](),
		progress: progressbar.NewOptions(-1, progressbar.OptionSetWriter(terminal), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0)),
		summary: summary{ByPolicy: tally{}, ByNamespace: tally{}, NotListed: map[string]string{}, NotApplied: []string{}, applied: map[string]bool{}},
	}
}

// add takes all that was found about one object, or why nothing could be.
func (r *Report) add(object Reference, findings []Finding, err error) {
	if err != nil {
		findings = []Finding{{Outcome: Unknown, Message: err.Error()}}
	}
	s := &r.summary
	s.Objects++
	for i, f := range findings {
		f.Object = object
		r.format.finding(r.out, f)
		r.failed = r.failed || f.Outcome.fails()
		if f.Outcome == Unknown {
			s.Unjudged++
		}
		if !slices.ContainsFunc(findings[:i], func(other Finding) bool { return other.Outcome == f.Outcome }) {
			s.ByNamespace.count(object.Namespace, f.Outcome)
		}
		if !slices.ContainsFunc(findings[:i], func(other Finding) bool { return other.Outcome == f.Outcome && other.Policy == f.Policy }) {
			s.ByPolicy.count(f.Policy, f.Outcome)
		}
	}
	// Progress is a courtesy, and a buffer keeps its first error for Close.
	if r.out.Buffered() > 0 {
		_, _ = r.progress.Clear(), r.out.Flush()
	}
	_ = r.progress.Add(1)
}

func (t tally) count(key string, outcome Outcome) {
	if t[key] == nil {
		t[key] = map[Outcome]int{}
	}
	t[key][outcome]++
}

func (r *Report) couldNotList(resource string, err error) {
	r.summary.NotListed[resource] = err.Error()
}

// expect notes a policy that should find something to judge.
func (r *Report) expect(policy string) {
	if !slices.Contains(r.summary.NotApplied, policy) {
		r.summary.NotApplied = append(r.summary.NotApplied, policy)
	}
}

func (r *Report) listedFor(needing []*policies.Joined, complete bool) {
	s := &r.summary
	for _, policy := range needing {
		s.NotApplied = slices.DeleteFunc(s.NotApplied, func(name string) bool { return name == policy.Name })
		soFar, seen := s.applied[policy.Name]
		s.applied[policy.Name] = complete && (soFar || !seen)
	}
}

// Close writes the summary, and says whether any finding calls for attention. An error means that the report is not complete.
func (r *Report) Close() (failed bool, err error) {
	s := &r.summary
	slices.Sort(s.NotApplied)
	_ = r.progress.Clear()
	errs := []error{r.format.end(r.out, s), r.out.Flush()}
	for _, resource := range slices.Sorted(maps.Keys(s.NotListed)) {
		errs = append(errs, fmt.Errorf("could not list %s: %s", resource, s.NotListed[resource]))
	}
	if s.Unjudged > 0 {
		errs = append(errs, fmt.Errorf("could not judge %d of the objects", s.Unjudged))
	}
	if s.Objects == 0 && len(s.NotListed) == 0 {
		errs = append(errs, errors.New("nothing to check: found no object of a kind that the policies match"))
	}
	return r.failed, errors.Join(errs...)
}
