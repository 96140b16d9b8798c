package differential

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/test/internal/expect"
)

// Each case has a cost that grows with the length of a text. The test finds the shortest text for which celgate
// reports a limit, and holds it to Kubernetes there, just below, and far above.
func TestCostLimitsFireWhereKubernetesFiresThem(t *testing.T) {
	const costly = "object.spec.numbers.all(n, object.spec.text.contains(object.spec.text))"
	many := func(n int, entry func(i int) object) (list []object) {
		for i := range n {
			list = append(list, entry(i))
		}
		return list
	}
	validation := func(text string) func(int) object { return func(int) object { return object{"expression": text} } }
	named := func(i int) object { return object{"name": fmt.Sprint("v", i), "expression": costly} }
	passes := many(1, validation("true"))
	for name, c := range map[string]struct {
		spec object
		says string
	}{
		"one expression":        {object{"validations": many(1, validation(costly))}, "actual cost limit exceeded"},
		"not absorbed by logic": {object{"validations": many(1, validation(costly+" || true"))}, "actual cost limit exceeded"},
		"shared twice over":     {object{"validations": many(1, validation(costly+" && "+costly))}, "actual cost limit exceeded"},
		"before a constant":     {object{"validations": many(1, validation("!("+costly+" && false)"))}, "actual cost limit exceeded"},
		"in a variable":         {object{"variables": many(1, named), "validations": many(3, validation("variables.v0"))}, "fails to evaluate: operation cancelled"},
		"validations' budget":   {object{"validations": many(14, validation(costly))}, "running out of cost budget"},
		"variables' budget": {object{"variables": many(14, named), "validations": many(14, func(i int) object {
			return object{"expression": fmt.Sprint("variables.v", i)}
		})}, "running out of cost budget"},
		"messages of passing validations": {object{"validations": many(14, func(int) object {
			return object{"expression": "true", "messageExpression": "string(" + costly + ")"}
		})}, "failed messageExpression"},
		"conditions' budget": {object{"matchConditions": many(4, named), "validations": passes}, "running out of cost budget"},
		"annotations' budget": {object{"validations": passes, "auditAnnotations": many(14, func(i int) object {
			return object{"key": fmt.Sprint("k", i), "valueExpression": "string(" + costly + ")"}
		})}, "running out of cost budget"},
	} {
		t.Run(name, func(t *testing.T) {
			c.spec["matchConstraints"] = object{"resourceRules": []object{{"apiGroups": []string{"*"}, "apiVersions": []string{"*"}, "operations": []string{"*"}, "resources": []string{"*"}}}}
			documents := (&policyDraft{generator: newGenerator(0), spec: c.spec}).bound(policies.Validating, "p", "widgets")[:2]
			documents[1]["spec"] = object{"policyName": "p", "validationActions": []string{"Deny"}}
			p := newPair(documents)
			shortest := sort.Search(2000, func(length int) bool {
				decision, _ := p.answer(t, textReview(length), false)
				return !decision.Allowed
			})
			for _, length := range []int{shortest - 1, shortest, 3 * shortest} {
				message := p.validate(t, fmt.Sprint("length ", length), textReview(length)).Message()
				if length == shortest && !strings.Contains(message, c.says) {
					t.Errorf("at length %d the message is %q, which lacks %q", length, message, c.says)
				}
			}
		})
	}
}

func textReview(length int) []byte {
	return expect.Must(json.Marshal(object{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": object{
		"uid": "1", "name": "w", "operation": "CREATE",
		"kind":     object{"group": "example.test", "version": "v1", "kind": "Widget"},
		"resource": object{"group": "example.test", "version": "v1", "resource": "widgets"},
		"object": object{"apiVersion": "example.test/v1", "kind": "Widget", "metadata": object{"name": "w"},
			"spec": object{"text": strings.Repeat("é", length), "numbers": slices.Repeat([]int{1}, 100)}},
	}}))
}
