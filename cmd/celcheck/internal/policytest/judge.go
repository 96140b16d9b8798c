package policytest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/celgate/celgate/cmd/celcheck/internal/merge"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies/object"
)

// outcomeOf tells an error from a denial, and no match from an admission: either would let a broken policy pass its test.
func outcomeOf(r *simulate.Result) simulate.Outcome {
	switch {
	case r.Refusal() != "" || slices.ContainsFunc(r.Failures(), func(f engine.Failure) bool { return f.Errored }):
		return errored
	case !r.Matched():
		return unmatched
	}
	return r.Outcome()
}

// judge says how a result differs from all that the case expects but the mutated object. It returns "" when it does not.
func (c *testCase) judge(r *simulate.Result) string {
	got := outcomeOf(r)
	if !slices.Contains(c.Expect, got) {
		expected := strings.ReplaceAll(strings.Trim(fmt.Sprint(c.Expect), "[]"), " ", " or ")
		if got == unmatched {
			return fmt.Sprintf("expected %s, but no policy matched", expected)
		}
		return fmt.Sprintf("expected %s, got %s", expected, got)
	}
	messages := c.messages(r)
	switch {
	case c.By+c.Binding != "" && len(messages) == 0:
		return fmt.Sprintf("expected %s by %s", got, report.Named(cmp.Or(c.By, "any policy"), c.Binding))
	case c.Failures != nil && *c.Failures != len(c.failures(r)):
		return fmt.Sprintf("expected %s, got %d", report.Count(*c.Failures, "failure"), len(c.failures(r)))
	case c.Reason != "" && c.Reason != r.Reason:
		return fmt.Sprintf("expected the reason %s, got %q", c.Reason, r.Reason)
	}
	if problem := c.judgeAnnotations(r); problem != "" {
		return problem
	}
	for _, want := range c.Message {
		if !slices.ContainsFunc(messages, func(message string) bool { return strings.Contains(message, want) }) {
			return fmt.Sprintf("expected a message with %q", want)
		}
	}
	if c.Generates != nil && len(c.Generates) != len(r.Generated()) {
		return fmt.Sprintf("expected %d generated objects, got %d", len(c.Generates), len(r.Generated()))
	}
	for i, part := range c.Generates {
		if made := r.Generated()[i]; !holds(made.Object, part) {
			return fmt.Sprintf("%s differs from generates[%d]", object.Describe(made.Object), i)
		}
	}
	return ""
}

// judgeAnnotations takes a key as the answer has it, or as policy/key, which is how kube-apiserver's own plugin writes it.
func (c *testCase) judgeAnnotations(r *simulate.Result) string {
	for _, key := range slices.Sorted(maps.Keys(c.AuditAnnotations)) {
		got, present := r.AuditAnnotations[key]
		if policy, own, found := strings.Cut(key, "/"); found {
			got, present = r.AuditAnnotations[engine.AuditKey(policy, own)]
		}
		switch want := c.AuditAnnotations[key]; {
		case want == nil && present:
			return fmt.Sprintf("expected no audit annotation %s, got %q", key, got)
		case want != nil && !present:
			return fmt.Sprintf("expected the audit annotation %s, got only %q", key, slices.Sorted(maps.Keys(r.AuditAnnotations)))
		case want != nil && *want != got:
			return fmt.Sprintf("expected the audit annotation %s to be %q, got %q", key, *want, got)
		}
	}
	return ""
}

// holds reports whether a value has all the fields of a part. A null field must be absent, and lists must be as long.
func holds(value, part any) bool {
	switch part := part.(type) {
	case object.Map:
		whole, ok := value.(object.Map)
		for key := range part {
			ok = ok && holds(whole[key], part[key])
		}
		return ok
	case []any:
		whole, _ := value.([]any)
		return slices.EqualFunc(whole, part, holds)
	}
	return value == part
}

// isBy reports whether the case's by and binding allow a cause.
func (c *testCase) isBy(policy, binding string) bool {
	return cmp.Or(c.By, policy) == policy && cmp.Or(c.Binding, binding) == binding
}

// failures are those that have the outcome which the case expects.
func (c *testCase) failures(r *simulate.Result) []engine.Failure {
	got := outcomeOf(r)
	return slices.DeleteFunc(r.Failures(), func(f engine.Failure) bool {
		expected := f.Errored && got == errored || simulate.OutcomeOf(f) == got
		return !expected || !c.isBy(f.Policy, f.Binding)
	})
}

// messages has an entry for each failure or change that the case expects.
func (c *testCase) messages(r *simulate.Result) (messages []string) {
	got := outcomeOf(r)
	if c.isBy("", "") {
		messages = append(messages, r.Refusal())
	}
	for _, f := range c.failures(r) {
		messages = append(messages, f.ClientMessage())
	}
	for _, change := range r.Changes() {
		expected := got == simulate.Patched && !change.Observed || got == simulate.Observed && change.Observed
		if expected && c.isBy(change.Policy, change.Binding) {
			messages = append(messages, "")
		}
	}
	for _, g := range r.Generated() {
		if expected := got == simulate.Generated || got == simulate.Observed && g.Observed; expected && c.isBy(g.Policy, "") {
			messages = append(messages, "")
		}
	}
	return messages
}

// expectedObject is what the case's changes or result stand for, once they have the server's defaults.
func (c *testCase) expectedObject(ctx context.Context, r *simulate.Result, world engine.World) (object.Map, error) {
	want, isInline := c.Result.(object.Map)
	if c.Result != nil && !isInline {
		return nil, fmt.Errorf("result must be a mapping, not %v", c.Result)
	}
	var err error
	if c.Changes != nil {
		if want, err = merge.Apply(r.Submitted, c.Changes); err != nil {
			return nil, err
		}
	}
	if reflect.DeepEqual(want, r.Object) {
		return want, nil // It needs no defaults, and may have what decoding would drop.
	}
	kind, err := world.Kinds.Kind(ctx, object.Kind(r.Object))
	if kind == nil {
		return want, err
	}
	want, unknown, err := kind.Decode(want)
	if err != nil {
		return nil, err
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("unknown field %q", unknown[0])
	}
	return object.InNamespace(want, cmp.Or(object.Namespace(want), object.Namespace(r.Object))), nil
}
