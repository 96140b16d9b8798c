package policies_test

import (
	"fmt"
	"log"

	"github.com/celgate/celgate/policies"
)

func ExampleLoadFiles() {
	loaded, err := policies.LoadFiles(nil, "../examples/policies")
	if err != nil {
		log.Fatal(err)
	}
	for _, policy := range loaded.Policies {
		fmt.Println(policy.Phase, policy.Name, len(policy.Bindings))
	}
	// Output:
	// Mutating default-seccomp 1
	// Validating no-host-namespaces 1
	// Validating pinned-images 1
}

// A Loader reports every mistake as a Finding that points into the text.
func ExampleLoader() {
	const text = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
  validations:
  - expression: objekt.spec.replicas <= 5
`
	loaded := new(policies.Loader).Load([]policies.Source{{Name: "replicas.yaml", Data: []byte(text)}})
	for _, finding := range loaded.Findings {
		fmt.Println(finding)
	}
	// Output: replicas.yaml:8:17: error: spec.validations[0].expression: compilation failed: undeclared reference to 'objekt'; did you mean "object"?
}
