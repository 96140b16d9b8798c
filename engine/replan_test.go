package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// manyPolicies share subexpressions, so each has memos. Every tenth has params.
func manyPolicies(n int, random *rand.Rand) []string {
	documents := make([]string, n)
	for i := range documents {
		documents[i] = randomPolicy(i, random)
	}
	return documents
}

func randomPolicy(i int, random *rand.Rand) string {
	name, action := fmt.Sprint("p", i), []string{"Deny", "Warn"}[random.IntN(2)]
	own := fmt.Sprintf("size(object.metadata.name + '%s')", strings.Repeat("x", random.IntN(4)))
	if i%10 == 0 {
		return bound(policies.Validating, name, "paramKind: {apiVersion: v1, kind: ConfigMap}, "+checking(own+" > int(params.data.least)"),
			"validationActions: ["+action+"], paramRef: {name: settings, namespace: default, parameterNotFoundAction: Deny}")
	}
	return bound(policies.Validating, name, checking(fmt.Sprintf("%s + %[1]s > %d", own, random.IntN(12))), "validationActions: ["+action+"]")
}

func TestAReloadAnswersAsAFreshStartDoes(t *testing.T) {
	random, loader := rand.New(rand.NewPCG(1, 2)), new(policies.Loader)
	world, params := must(simulate.Files(nil)), &watch{engine.NewParamSet(true)}
	world.Params = params
	documents := manyPolicies(200, random)
	var running *engine.Engine
	for step := range 150 {
		switch i := random.IntN(len(documents)); random.IntN(8) {
		case 0:
			documents[i] = ""
		case 1:
			params.set = engine.NewParamSet(true)
		case 2, 3:
			params.set.Put(map[string]any{"metadata": map[string]any{"namespace": "default", "name": "settings"}, "data": map[string]any{"least": fmt.Sprint(random.IntN(8))}})
		case 4:
			documents[i] = strings.Replace(documents[i], "[Deny]", "[Warn]", 1)
		default:
			documents[i] = randomPolicy(i, random)
		}
		loaded := loader.Load([]policies.Source{{Name: "policies.yaml", Data: []byte(strings.Join(documents, "\n"))}})
		fresh, reloaded := engine.New(must(loaded, loaded.Err()).Set, world, engine.Settings{}), engine.New(loaded.Set, world, engine.Settings{})
		reloaded.Warm(running)
		running = reloaded
		got, want := decide(t, reloaded.Validate, engine.AllPolicies, review("")), decide(t, fresh.Validate, engine.AllPolicies, review(""))
		if got.ClientMessage() != want.ClientMessage() || fmt.Sprint(got.Warnings) != fmt.Sprint(want.Warnings) {
			t.Fatalf("step %d:\n got %s %q\nwant %s %q", step, got.ClientMessage(), got.Warnings, want.ClientMessage(), want.Warnings)
		}
	}
}

func TestAReloadPlansOnlyWhatChanged(t *testing.T) {
	loaded, world := load(manyPolicies(200, rand.New(rand.NewPCG(1, 2)))...), must(simulate.Files(nil))
	world.Params = &watch{engine.NewParamSet(true)}
	request := must(engine.Decode(review("")))
	defer request.Release()
	start := func(previous *engine.Engine) *engine.Engine {
		e := engine.New(loaded.Set, world, engine.Settings{})
		e.Warm(previous)
		must(e.Validate(t.Context(), request, engine.AllPolicies))
		return e
	}
	running := start(nil)
	if again, anew := testing.AllocsPerRun(1, func() { start(running) }), testing.AllocsPerRun(1, func() { start(nil) }); again > anew/4 {
		t.Errorf("a reload allocates %v times, and a fresh start %v times", again, anew)
	}
}
