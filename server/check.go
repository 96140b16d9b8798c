package server

import (
	"context"
	"encoding/json"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
)

// Check answers the reviews of one path by something other than the policies. It does not wait for a live engine.
// The server sets the response's UID. An error is logged, and leaves the outcome to the entry's failurePolicy.
type Check func(context.Context, *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error)

// answer turns a review that engine.Decode has accepted into the one that answers it.
func (c Check) answer(ctx context.Context, body []byte) ([]byte, result, error) {
	var review admissionv1.AdmissionReview
	if json.Unmarshal(body, &review) != nil || review.Request == nil {
		return nil, resultError, errors.New("a field of the review has the wrong type") // the parser's error may quote the body
	}
	response, err := c(ctx, review.Request)
	if err != nil {
		return nil, resultError, err
	}
	stamped := *response
	stamped.UID = review.Request.UID
	answer, err := json.Marshal(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &stamped})
	if !stamped.Allowed {
		return answer, resultDenied, err
	}
	return answer, resultAllowed, err
}
