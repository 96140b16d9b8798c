// Package configcheck refuses a broken policy ConfigMap when it is applied, and warns about a doubtful one.
package configcheck

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
	"github.com/celgate/celgate/server"
	"github.com/celgate/celgate/server/cluster"
)

// Preview gives the warnings that depend on the rest of the cluster.
type Preview func(ctx context.Context, cm *corev1.ConfigMap, own policies.Set) []string

// New gives the check. It compiles for one request at a time, which leaves the other cores to admission.
func New(preview Preview) server.Check {
	turn := make(chan struct{}, 1)
	return func(ctx context.Context, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
		var cm, old corev1.ConfigMap
		if json.Unmarshal(request.Object.Raw, &cm) != nil || (request.OldObject.Raw != nil && json.Unmarshal(request.OldObject.Raw, &old) != nil) {
			return nil, errors.New("the object is not a ConfigMap")
		}
		// A broken ConfigMap must still be able to lose its label or a finalizer.
		if !holdsPolicies(&cm) || (holdsPolicies(&old) && cluster.ContentHash(&cm) == cluster.ContentHash(&old)) {
			return &admissionv1.AdmissionResponse{Allowed: true}, nil
		}
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}

		loaded := load(&cm, &old)
		if err := loaded.Err(); err != nil {
			return &admissionv1.AdmissionResponse{Result: &metav1.Status{
				Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: fmt.Sprintf("the policies have errors:\n%v", err),
			}}, nil
		}
		warnings := preview(ctx, &cm, loaded.Set)
		for _, finding := range append(loaded.Findings, lint.CheckPart(loaded, nil)...) {
			// kube-apiserver drops a warning that has a line break.
			warnings = append(warnings, strings.Join(strings.Fields(finding.String()), " "))
		}
		return &admissionv1.AdmissionResponse{Allowed: true, Warnings: warnings}, nil
	}
}

func holdsPolicies(cm *corev1.ConfigMap) bool {
	return cm.Labels[policies.Label] == "true"
}

// load judges as kube-apiserver does: only an expression that was accepted before may use the newest CEL libraries.
func load(cm, old *corev1.ConfigMap) *policies.Loaded {
	sources := policies.ConfigMapSources(cm)
	asNew := new(policies.Loader).Load(sources)
	if asNew.Err() == nil || !holdsPolicies(old) {
		return asNew
	}
	// An update is excused errors that it did not make, but the replicas would still reject them.
	if asStored := (&policies.Loader{Stored: true}).Load(sources); asStored.Err() != nil {
		return asStored
	}
	earlier, err := policies.ReadOld(policies.ConfigMapSources(old))
	if err != nil {
		return asNew
	}
	return (&policies.Loader{Old: earlier}).Load(sources)
}
