package engine_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// watch stands for a param kind whose objects change.
type watch struct{ set *engine.ParamSet }

func (w *watch) Params(admissionregistrationv1.ParamKind, *admissionregistrationv1.ParamRef) (*engine.ParamSet, error) {
	return w.set, nil
}

func TestAFoldedParamIsNeverStale(t *testing.T) {
	loaded := load(bound(policies.Validating, "p",
		`paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "false", messageExpression: "'says ' + params.data.text"}]`,
		"validationActions: [Deny], paramRef: {name: settings, namespace: default, parameterNotFoundAction: Deny}"))
	world, params := must(simulate.Files(nil)), &watch{engine.NewParamSet(true)}
	world.Params = params
	put := func(text string) {
		params.set.Put(map[string]any{"metadata": map[string]any{"namespace": "default", "name": "settings"}, "data": map[string]any{"text": text}})
	}
	synctest.Test(t, func(t *testing.T) {
		e := engine.New(loaded.Set, world, engine.Settings{})
		expect := func(want string) {
			t.Helper()
			for range 2 { // The answer is checked at once, and when the plan has been folded again.
				if got := decide(t, e.Validate, engine.AllPolicies, review("")).Failures[0].ClientMessage(); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
				time.Sleep(time.Minute)
			}
		}
		put("one")
		expect("says one")
		put("two")
		expect("says two")
		params.set.Delete("default", "settings")
		expect("failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction")
		put("four")
		expect("says four")
	})
}

// faulty panics while it is broken, as a fault in planning would.
type faulty struct {
	engine.Versions
	broken atomic.Bool
}

func (f *faulty) Equivalents(resource schema.GroupVersionResource) []schema.GroupVersionResource {
	if f.broken.Load() {
		panic("broken")
	}
	return f.Versions.Equivalents(resource)
}

func TestAPanicWhilePlanningFailsOnlyARequest(t *testing.T) {
	loaded := load(bound(policies.Validating, "p", `paramKind: {apiVersion: v1, kind: ConfigMap}, `+checking("params.data.open == 'yes'"),
		"validationActions: [Deny], paramRef: {name: settings, namespace: default, parameterNotFoundAction: Deny}"))
	world, params := must(simulate.Files(nil)), &watch{engine.NewParamSet(true)}
	versions := &faulty{Versions: world.Versions}
	world.Params, world.Versions = params, versions
	synctest.Test(t, func(t *testing.T) {
		expect := func(e *engine.Engine, open string) {
			t.Helper()
			params.set.Put(map[string]any{"metadata": map[string]any{"namespace": "default", "name": "settings"}, "data": map[string]any{"open": open}})
			if got := decide(t, e.Validate, engine.AllPolicies, review("")); got.Allowed != (open == "yes") {
				t.Errorf("open: %s: allowed is %v", open, got.Allowed)
			}
			time.Sleep(time.Minute) // The plan is folded again meanwhile.
		}
		first, second := engine.New(loaded.Set, world, engine.Settings{}), engine.New(loaded.Set, world, engine.Settings{})
		expect(first, "yes")
		versions.broken.Store(true)
		expect(first, "no")
		expect(first, "yes")

		second.Warm(first)
		if _, err := second.Validate(t.Context(), must(engine.Decode(review(""))), engine.AllPolicies); err == nil {
			t.Error("a request was decided with no plan")
		}
		versions.broken.Store(false)
		expect(second, "no")
	})
}
