package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/diff"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/oracle"
)

func requestRows() (rows []row) {
	add := func(name string, documents func() []object, reviews func() [][]byte) {
		rows = append(rows, row{name, func() comparison { return compareRequests(documents(), reviews()) }})
	}
	workload := func(name, library string, request func(object) []byte, manifest func() object) {
		add(library+", "+name, func() []object { return forWorkload(library) }, func() [][]byte { return [][]byte{request(manifest())} })
	}
	for _, name := range libraryNames() {
		mutating := slices.ContainsFunc(library(name), func(o object) bool { return o["kind"] == "MutatingAdmissionPolicy" })
		// No policy of celgate's own libraries matches a Deployment itself.
		takesDeployments := name != builtIn && name != builtInMutating
		workload("Pod", name, create, pod)
		if takesDeployments {
			workload("Deployment", name, create, deployment)
		}
		if !mutating {
			workload("Pod UPDATE", name, update, pod)
		}
		if !mutating && takesDeployments {
			workload("Deployment UPDATE", name, update, deployment)
		}
		if caseFiles(name) != nil {
			add(name+", its suites' cases", func() []object { return library(name) }, func() [][]byte { return cases(name) })
		}
		workload("Pod of 30 containers", name, create, largePod)
		if name == "kubescape" {
			add(name+" without its params policies, Pod", func() []object { return withoutParams(forWorkload(name)) }, func() [][]byte { return [][]byte{create(pod())} })
			// It searches ConfigMaps for credentials.
			workload("ConfigMap of 1,000 keys", name, create, func() object { return configMap(1_000) })
			workload("ConfigMap of 10,000 keys", name, create, func() object { return configMap(10_000) })
		}
	}
	add("one policy, 1,000 bindings and params", func() []object { return tenants(1000) }, func() [][]byte { return [][]byte{create(pod())} })
	return rows
}

// withoutParams drops the policies that have params, and their bindings. Converting params is much of the baseline's time.
func withoutParams(documents []object) []object {
	dropped := map[any]bool{}
	for _, o := range documents {
		if spec, _ := o["spec"].(object); spec["paramKind"] != nil {
			dropped[o["metadata"].(object)["name"]] = true
		}
	}
	return slices.DeleteFunc(documents, func(o object) bool {
		spec, _ := o["spec"].(object)
		return spec["paramKind"] != nil || isBinding(o) && dropped[spec["policyName"]]
	})
}

// deadline is a real one, so that both sides pay for checking it.
var deadline, _ = context.WithTimeout(context.Background(), 24*time.Hour) //nolint:govet // it lasts as long as the process

// webhook is celgate's side: from a review's bytes to the answer's.
type webhook struct {
	decide func(context.Context, *engine.Request, engine.Route) (*engine.Decision, error)
	buffer []byte
}

func mutates(loaded *policies.Loaded) bool { return loaded.Policies[0].Phase == policies.Mutating }

func newWebhook(loaded *policies.Loaded) *webhook {
	e := engine.New(loaded.Set, expect.Must(simulate.Files(loaded.Objects)), engine.Settings{})
	if mutates(loaded) {
		return &webhook{decide: e.Mutate}
	}
	return &webhook{decide: e.Validate}
}

func (w *webhook) answer(review []byte) *engine.Decision {
	request := expect.Must(engine.Decode(review))
	defer request.Release()
	request.PatchOnly = true // The server asks for no more.
	decision := expect.Must(w.decide(deadline, request, engine.AsSent))
	w.buffer = decision.AppendReview(w.buffer[:0], request)
	return decision
}

// compareRequests gives the baseline typed objects that are already decoded, as they are inside kube-apiserver.
func compareRequests(documents []object, reviews [][]byte) comparison {
	loaded := load(new(policies.Loader), source(withNamespaces(documents, reviews)))
	ours, reference := newWebhook(loaded), expect.Must(oracle.New(loaded, oracle.Options{}))
	theirs := reference.Validate
	if mutates(loaded) {
		theirs = reference.Mutate
	}
	if mutates(loaded) {
		compareObjects(loaded, ours, reviews)
	}
	requests := make([]*oracle.Request, len(reviews))
	for i, review := range reviews {
		requests[i] = expect.Must(oracle.NewRequest(review))
		// Neither side may win by doing less.
		got, want := ours.answer(review), expect.Must(theirs(deadline, requests[i])).Status
		if got.Allowed != (want == nil) || (want != nil && !mutates(loaded) && !strings.HasPrefix(got.ClientMessage(), want.Message)) {
			check(fmt.Errorf("the answers to request %d differ:\ncelgate: %s\nv0.37: %v", i, got.ClientMessage(), want))
		}
	}
	return comparison{
		baseline: microseconds(len(reviews), func(i int) { expect.Must(theirs(deadline, requests[i])) }),
		celgate:  microseconds(len(reviews), func(i int) { ours.answer(reviews[i]) }),
		unit:     "µs",
	}
}

// compareObjects applies each of celgate's patches as kube-apiserver would, and expects the object that v0.37 ends with.
func compareObjects(loaded *policies.Loaded, ours *webhook, reviews [][]byte) {
	reference := expect.Must(oracle.New(loaded, oracle.Options{Defaults: true}))
	for i, review := range reviews {
		request := expect.Must(oracle.NewRequest(review))
		want, got := expect.Must(reference.Mutate(deadline, request)), ours.answer(review)
		if want.Status != nil || want.Object == nil {
			continue
		}
		patched := request.Object.Raw
		if got.Patch != nil {
			patched = expect.Must(expect.Must(jsonpatch.DecodePatch(got.Patch)).Apply(patched))
		}
		var content object
		check(utiljson.Unmarshal(patched, &content))
		if result := expect.Must(oracle.Typed(engine.WithoutPatchesAnnotation(content))); !equality.Semantic.DeepEqual(result, want.Object) {
			check(fmt.Errorf("the objects of request %d differ:\n%s", i, diff.Diff(want.Object, result)))
		}
	}
}

func withNamespaces(documents []object, reviews [][]byte) []object {
	for _, review := range reviews {
		var r struct{ Request struct{ Namespace string } }
		check(json.Unmarshal(review, &r))
		if name := r.Request.Namespace; name != "" && !slices.ContainsFunc(documents, func(o object) bool {
			return o["kind"] == "Namespace" && o["metadata"].(object)["name"] == name
		}) {
			documents = append(documents, namespace(name))
		}
	}
	return documents
}
