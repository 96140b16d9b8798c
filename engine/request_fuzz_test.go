package engine_test

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/celgate/celgate/engine"
)

// FuzzDecode checks that whatever is taken for a review gets an answer that kube-apiserver can read and match to it.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "\u00e9\"\n", "operation": "UPDATE",
		"resource": {"version": "v1", "resource": "pods"}, "userInfo": {"username": "ada"}, "dryRun": true,
		"object": {"kind": "Pod", "metadata": {"managedFields": [{"fieldsV1": {"f:a": {}}}]}}, "oldObject": null}}`))
	f.Add([]byte(`{"apiVersion": "admission.k8s.io/v1beta1", "kind": "AdmissionReview", "request": {"object": [[`))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := engine.Decode(body)
		if err != nil {
			return
		}
		defer request.Release()
		if !utf8.ValidString(request.UID) {
			return // No JSON encoder sends it.
		}
		text := (&engine.Decision{Allowed: true}).AppendReview(nil, request)
		var answer admissionv1.AdmissionReview
		if err := json.Unmarshal(text, &answer); err != nil || string(answer.Response.UID) != request.UID {
			t.Errorf("the answer to uid %q is %s: %v", request.UID, text, err)
		}
	})
}
