package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
	"github.com/celgate/celgate/server/store"
)

// configMapCheck refuses a policy ConfigMap that is broken or cannot be registered when it is applied, and warns about a doubtful one.
type configMapCheck struct {
	// preview gives what depends on the rest of the cluster.
	preview func(context.Context, *corev1.ConfigMap, policies.Set) (warnings []string, refusal error)
	version func() policies.Version
	// turn has one request compile at a time, which leaves the other cores to admission.
	turn chan struct{}
}

// answer turns a review that engine.Decode has accepted into the one that answers it. It does not wait for a live engine.
func (c *configMapCheck) answer(ctx context.Context, body []byte) ([]byte, result, error) {
	var review admissionv1.AdmissionReview
	var cm, old corev1.ConfigMap
	if json.Unmarshal(body, &review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &cm) != nil ||
		(review.Request.OldObject.Raw != nil && json.Unmarshal(review.Request.OldObject.Raw, &old) != nil) {
		return nil, resultError, errors.New("the review is not about a ConfigMap") // The parser's error may quote the body.
	}
	response, err := c.judge(ctx, &cm, &old)
	if err != nil {
		return nil, resultError, err
	}
	response.UID = review.Request.UID
	answer, err := json.Marshal(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response})
	if !response.Allowed {
		return answer, resultDenied, err
	}
	return answer, resultAllowed, err
}

func (c *configMapCheck) judge(ctx context.Context, cm, old *corev1.ConfigMap) (admissionv1.AdmissionResponse, error) {
	// A broken ConfigMap must still be able to lose its label or a finalizer.
	if !holdsPolicies(cm) || (holdsPolicies(old) && store.ContentHash(cm) == store.ContentHash(old)) {
		return admissionv1.AdmissionResponse{Allowed: true}, nil
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return admissionv1.AdmissionResponse{}, ctx.Err()
	}

	loaded := loadApplied(cm, old)
	if err := loaded.Err(); err != nil {
		return invalid("the policies have errors:\n%v", err), nil
	}
	warnings, refusal := c.preview(ctx, cm, loaded.Set)
	if refusal != nil {
		return invalid("the policies cannot be registered, since the cluster refuses a webhook configuration for them: %v", refusal), nil
	}
	for _, finding := range slices.Concat(loaded.Findings, tooNew(cm, c.version()), lint.CheckPart(loaded, c.version())) {
		if finding.Severity == policies.Info {
			continue
		}
		// kube-apiserver drops a warning that has a line break.
		warnings = append(warnings, strings.Join(strings.Fields(finding.String()), " "))
	}
	return admissionv1.AdmissionResponse{Allowed: true, Warnings: warnings}, nil
}

// tooNew warns of what the cluster's own plugin would refuse. celgate carries its libraries with it, and so runs it all the same.
func tooNew(cm *corev1.ConfigMap, version policies.Version) (warnings []policies.Finding) {
	for _, finding := range (&policies.Loader{Version: version}).Load(policies.ConfigMapSources(cm)).Findings {
		if finding.Severity == policies.Error {
			finding.Severity, finding.Message = policies.Warning, fmt.Sprintf("celgate runs this, but kube-apiserver %s would refuse it: %s", version, finding.Message)
			warnings = append(warnings, finding)
		}
	}
	return warnings
}

func invalid(format string, cause error) admissionv1.AdmissionResponse {
	return admissionv1.AdmissionResponse{Result: &metav1.Status{Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: fmt.Sprintf(format, cause)}}
}

func holdsPolicies(cm *corev1.ConfigMap) bool {
	return cm.Labels[policies.Label] == "true"
}

// loadApplied judges as kube-apiserver does: only an expression that was accepted before may use the newest CEL libraries.
func loadApplied(cm, old *corev1.ConfigMap) *policies.Loaded {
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
