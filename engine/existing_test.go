package engine_test

import (
	"fmt"
	"testing"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

func TestWhatCountsAsAnExistingViolation(t *testing.T) {
	const small, changed = "int(object.metadata.labels.size) < 5", "object.metadata.labels != oldObject.metadata.labels"
	when := func(condition, validation string) string {
		return fmt.Sprintf("matchConditions: [{name: c, expression: %q}], %s", condition, checking(validation))
	}
	for name, c := range map[string]struct {
		policy, old string
		allowed     bool
	}{
		"the old object fails":                   {checking(small), "size: '8'", true},
		"it errs, and was denied for that":       {checking(small), "a: b", true},
		"it errs, and was admitted":              {"failurePolicy: Ignore, " + checking(small), "a: b", false},
		"it fails under Ignore":                  {"failurePolicy: Ignore, " + checking(small), "size: '8'", true},
		"a matchCondition errs on both":          {when("object.absent == 1", small), "size: '1'", true},
		"a matchCondition errs only on the new":  {when("object.metadata.labels.a == 'b'", small), "a: b, size: '8'", false},
		"only changes are judged":                {when("oldObject == null || "+changed, small), "size: '8'", true},
		"without a guard for creation":           {when(changed, small), "size: '8'", true},
		"and the old object passes":              {when(changed, small), "size: '1'", false},
		"by a comparison that has a direction":   {when("oldObject == null || object.metadata.labels.size > oldObject.metadata.labels.size", small), "size: '8'", true},
		"through a variable":                     {"variables: [{name: ok, expression: '" + small + "'}], " + when(changed, "variables.ok"), "size: '8'", true},
		"the change itself is forbidden":         {when(changed, "false"), "size: '8'", false},
		"or is only for some users":              {when(changed, "request.userInfo.username == 'root'"), "size: '8'", false},
		"growing is forbidden, and nothing else": {when("object.metadata.labels.size > oldObject.metadata.labels.size", small), "size: '8'", false},
	} {
		e := newEngine(annotated(policies.AllowExistingViolationsAnnotation, denying("p", c.policy)))
		got := decide(t, e.Validate, engine.AllPolicies, review("operation: UPDATE, object: "+pod("labels: {size: '9'}")+", oldObject: "+pod("labels: {"+c.old+"}")))
		if got.Allowed != c.allowed || got.Failures[0].Effect == engine.Existing != c.allowed {
			t.Errorf("%s: got %+v", name, got.Failures)
		}
	}
}
