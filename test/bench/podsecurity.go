package main

import (
	"encoding/json"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	psapi "k8s.io/pod-security-admission/api"
	pspolicy "k8s.io/pod-security-admission/policy"

	"github.com/celgate/celgate/policies"
	builtin "github.com/celgate/celgate/policies/library"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/podsecurity"
)

// podSecurityRows set the library's restricted standard beside k8s.io/pod-security-admission.
// celgate's side always goes from a review's bytes to the answer's, and finds the namespace.
func podSecurityRows() (rows []row) {
	for _, pods := range []struct {
		name    string
		reviews func() [][]byte
	}{
		{"the Pod", func() [][]byte { return [][]byte{create(pod())} }},
		{"1,000 generated Pods", generatedPods},
	} {
		rows = append(rows,
			row{"restricted, " + pods.name + ", Go checks alone", func() comparison { return comparePodSecurity(pods.reviews(), checksAlone) }},
			row{"restricted, " + pods.name + ", Go from bytes to bytes", func() comparison { return comparePodSecurity(pods.reviews(), bytesToBytes) }},
		)
	}
	return rows
}

func generatedPods() (reviews [][]byte) {
	for _, p := range podsecurity.Pods(1, 1000) {
		reviews = append(reviews, review("CREATE", expect.Must(runtime.DefaultUnstructuredConverter.ToUnstructured(p)), nil))
	}
	return reviews
}

// handWritten prepares to judge one review, and returns the work that is measured.
type handWritten func(evaluator pspolicy.Evaluator, review []byte) (allowed func() bool)

// checksAlone has the Pod already decoded, as it is inside kube-apiserver.
func checksAlone(evaluator pspolicy.Evaluator, review []byte) func() bool {
	_, p := decodePod(review)
	return func() bool { return restricted(evaluator, p).Allowed }
}

// bytesToBytes also decodes the review and encodes an answer, as a webhook must.
func bytesToBytes(evaluator pspolicy.Evaluator, review []byte) func() bool {
	return func() bool {
		asked, p := decodePod(review)
		result := restricted(evaluator, p)
		response := &admissionv1.AdmissionResponse{UID: asked.Request.UID, Allowed: result.Allowed}
		if !result.Allowed {
			response.Result = &metav1.Status{Message: result.ForbiddenDetail()}
		}
		expect.Must(json.Marshal(admissionv1.AdmissionReview{TypeMeta: asked.TypeMeta, Response: response}))
		return result.Allowed
	}
}

func decodePod(review []byte) (*admissionv1.AdmissionReview, *corev1.Pod) {
	asked, p := new(admissionv1.AdmissionReview), new(corev1.Pod)
	check(utiljson.Unmarshal(review, asked))
	check(utiljson.Unmarshal(asked.Request.Object.Raw, p))
	return asked, p
}

func restricted(evaluator pspolicy.Evaluator, p *corev1.Pod) pspolicy.AggregateCheckResult {
	level := psapi.LevelVersion{Level: psapi.LevelRestricted, Version: psapi.LatestVersion()}
	return pspolicy.AggregateCheckResults(evaluator.EvaluatePod(level, &p.ObjectMeta, &p.Spec))
}

func comparePodSecurity(reviews [][]byte, prepare handWritten) comparison {
	rendered := expect.Must(builtin.Render(expect.Must(builtin.Select("restricted")), builtin.Site{}))
	sources := append(source(withNamespaces(nil, reviews)), policies.Source{Name: "restricted.yaml", Data: []byte(rendered.Policies)})
	ours, evaluator := newWebhook(load(new(policies.Loader), sources)), expect.Must(pspolicy.NewEvaluator(pspolicy.DefaultChecks(), nil))
	theirs := make([]func() bool, len(reviews))
	for i, review := range reviews {
		theirs[i] = prepare(evaluator, review)
		// Upstream leaves out the baseline checks that a restricted one replaces, so only celgate may deny alone.
		if !theirs[i]() && ours.answer(review).Allowed {
			check(fmt.Errorf("celgate allows request %d, and the Go checks do not", i))
		}
	}
	return comparison{
		baseline: microseconds(len(reviews), func(i int) { theirs[i]() }),
		celgate:  microseconds(len(reviews), func(i int) { ours.answer(reviews[i]) }),
		unit:     "µs",
	}
}
