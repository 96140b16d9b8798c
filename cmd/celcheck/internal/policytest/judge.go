package policytest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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

// judge says how a result differs from the case's expect, by, message and generates. It returns "" when it does not.
func (c *testCase) judge(r *simulate.Result) string {
	switch got := outcomeOf(r); {
	case got == unmatched && c.Expect != unmatched:
		return fmt.Sprintf("expected %s, but no policy matched", c.Expect)
	case got != c.Expect:
		return fmt.Sprintf("expected %s, got %s", c.Expect, got)
	}
	messages := c.messages(r)
	if c.By != "" && len(messages) == 0 {
		return fmt.Sprintf("expected %s by %s", c.Expect, c.By)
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

// messages has an entry for each failure or change that the case expects.
func (c *testCase) messages(r *simulate.Result) (messages []string) {
	add := func(policy, message string) {
		if c.By == "" || c.By == policy {
			messages = append(messages, message)
		}
	}
	add("", r.Refusal())
	for _, f := range r.Failures() {
		if f.Errored && c.Expect == errored || simulate.OutcomeOf(f) == c.Expect {
			add(f.Policy, f.ClientMessage())
		}
	}
	for _, change := range r.Changes() {
		if c.Expect == simulate.Patched && !change.Observed || c.Expect == simulate.Observed && change.Observed {
			add(change.Policy, "")
		}
	}
	for _, g := range r.Generated() {
		if c.Expect == simulate.Generated || c.Expect == simulate.Observed && g.Observed {
			add(g.Policy, "")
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
		if want, err = applyPatch(r.Submitted, c.Changes); err != nil {
			return nil, err
		}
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
