// Package differential holds celgate to k8s.io/apiserver's own evaluator on generated expressions, policies and objects.
//
// The tests run a fixed range of seeds. The fuzz targets take any seed, for as long as `make fuzz` lets them.
package differential

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	jsonpatchv4 "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/oracle"
)

// pair is celgate and Kubernetes with the same policies.
type pair struct {
	documents []object
	engine    *engine.Engine
	oracle    *oracle.Oracle
}

func newPair(documents []object) *pair {
	loaded := load(documents)
	world := expect.Must(simulate.Files(loaded.Objects))
	return &pair{documents, engine.New(loaded.Set, world, engine.Settings{NoProvenance: true}), expect.Must(oracle.New(loaded, oracle.Options{Defaults: true}))}
}

// outcome is all that the two must agree on.
type outcome struct {
	Code        int32             `json:",omitempty"`
	Reason      string            `json:",omitempty"`
	Message     string            `json:",omitempty"`
	Causes      []string          `json:",omitempty"`
	Warnings    []string          `json:",omitempty"`
	Annotations map[string]string `json:",omitempty"`
	Object      any               `json:",omitempty"`
}

func (o outcome) String() string { return sameWords(string(expect.Must(json.Marshal(o)))) }

func (o *outcome) setStatus(status *metav1.Status, causes int) {
	if status == nil {
		return
	}
	o.Code, o.Reason, o.Message = status.Code, string(status.Reason), status.Message
	if status.Details == nil || status.Code == 500 {
		return
	}
	for i, cause := range status.Details.Causes {
		// Kubernetes' message stops after the first denial.
		if i > 0 {
			o.Message = strings.TrimSuffix(o.Message, "\n"+status.Details.Causes[len(status.Details.Causes)-i].Message)
		}
		if i < causes {
			o.Causes = append(o.Causes, cause.Message)
		}
	}
}

// answer goes from bytes to bytes, as the webhook does.
func (p *pair) answer(t *testing.T, body []byte, mutate bool) (*engine.Decision, *admissionv1.AdmissionResponse) {
	request := expect.Must(engine.Decode(body))
	defer request.Release()
	decide := p.engine.Validate
	if mutate {
		decide = p.engine.Mutate
	}
	decision := expect.Must(decide(t.Context(), request, engine.AllPolicies))
	var review admissionv1.AdmissionReview
	return decision, expect.Must(&review, json.Unmarshal(decision.AppendReview(nil, request), &review)).Response
}

func (p *pair) input(name string, body []byte) string {
	return fmt.Sprintf("%s\npolicies %s\nreview %s", name, expect.Must(json.Marshal(p.documents)), body)
}

func (p *pair) validate(t *testing.T, name string, body []byte) *engine.Decision {
	t.Helper()
	decision, response := p.answer(t, body, false)
	got := outcome{Warnings: response.Warnings, Annotations: response.AuditAnnotations}
	got.setStatus(response.Result, 1)
	agree(t, p.input(name, body), got.String(), func() string {
		answer := expect.Must(p.oracle.Validate(t.Context(), expect.Must(oracle.NewRequest(body))))
		want := outcome{Annotations: map[string]string{}}
		want.setStatus(answer.Status, 1)
		for _, warning := range answer.Warnings {
			if !strings.Contains(warning, "\n") && !slices.Contains(want.Warnings, warning) {
				want.Warnings = append(want.Warnings, warning)
			}
		}
		for key, value := range answer.AuditAnnotations {
			want.Annotations[strings.ReplaceAll(strings.TrimPrefix(key, "validation.policy.admission.k8s.io/"), "/", ".")] = value
		}
		return want.String()
	})
	return decision
}

// mutate applies celgate's patch as kube-apiserver would, and compares the objects.
func (p *pair) mutate(t *testing.T, name string, body []byte) *engine.Decision {
	t.Helper()
	decision, response := p.answer(t, body, true)
	request := expect.Must(oracle.NewRequest(body))
	var got outcome
	got.setStatus(response.Result, 100)
	if patched := request.Object.Raw; response.Allowed && patched != nil {
		if response.Patch != nil {
			patched = expect.Must(expect.Must(jsonpatchv4.DecodePatch(response.Patch)).Apply(patched))
		}
		expect.Must(got, json.Unmarshal(patched, &got.Object))
	}
	agree(t, p.input(name, body), got.String(), func() (wanted string) {
		// json-patch panics on some nulls. kube-apiserver then answers 500, in words of its own.
		defer func() {
			if r := recover(); r != nil {
				wanted = fmt.Sprint("a panic: ", r)
				if got.Code == 500 && strings.Contains(got.Message, fmt.Sprint(r)) {
					wanted = got.String()
				}
			}
		}()
		answer := expect.Must(p.oracle.Mutate(t.Context(), request))
		var want outcome
		if want.setStatus(answer.Status, 100); answer.Status == nil {
			expect.Must(want, json.Unmarshal(expect.Must(json.Marshal(answer.Object)), &want.Object))
		}
		return want.String()
	})
	return decision
}
