package engine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// This is all that a webhook's handler has to do with the body of a call.
func Example() {
	loaded, err := policies.LoadFiles(nil, "simulate/testdata/policies.yaml")
	if err != nil {
		log.Fatal(err)
	}
	world, err := simulate.Files(loaded.Objects)
	if err != nil {
		log.Fatal(err)
	}
	admission := engine.New(loaded.Set, world, engine.Settings{})

	request, err := engine.Decode([]byte(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "1", "operation": "CREATE", "namespace": "default", "name": "web",
		"kind": {"version": "v1", "kind": "Pod"}, "resource": {"version": "v1", "resource": "pods"},
		"object": {"spec": {"containers": [{"image": "web:latest"}]}}}}`))
	if err != nil {
		log.Fatal(err)
	}
	defer request.Release()
	decision, err := admission.Validate(context.Background(), request, engine.AllPolicies)
	if err != nil {
		log.Panic(err)
	}
	for _, failure := range decision.Failures {
		fmt.Println(failure.Policy, failure.Effect, failure.Message())
	}
	fmt.Printf("%.108s\n", decision.AppendReview(nil, request))
	// Output:
	// pinned-images denied pin each image to a version
	// {"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","response":{"uid":"1","allowed":false,"status":
}
