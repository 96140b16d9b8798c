package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var rejectionCodes = []int{
	http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed,
	http.StatusRequestTimeout, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests, http.StatusRequestHeaderFieldsTooLarge,
}

// reject answers what will not be decided. The reason is not logged, since it may quote the request.
func (h *handler) reject(w http.ResponseWriter, r *http.Request, code int, reason string) {
	http.Error(w, reason, code)
	h.noteRejection(r, code)
}

func (h *handler) noteRejection(r *http.Request, code int) {
	h.log.Warn("request rejected", zap.Int("code", code), zap.String("remote", r.RemoteAddr))
	h.metrics.countRejected(code)
}

// rejectBody answers a body that could not be received or decoded. start is as much of it as has arrived.
func (h *handler) rejectBody(w http.ResponseWriter, r *http.Request, start []byte, err error) {
	code := http.StatusBadRequest
	switch {
	case errors.Is(err, errTooLarge), errors.Is(err, errTooManyValues):
		code = http.StatusRequestEntityTooLarge
		if h.denyOversized(w, r, start, err) {
			h.noteRejection(r, code)
			return
		}
	case errors.Is(err, os.ErrDeadlineExceeded):
		code = http.StatusRequestTimeout
	case errors.Is(err, errOverloaded):
		// kube-apiserver tries again after a 429 with Retry-After, but not after a connection closed in mid-body.
		_, _ = io.CopyN(io.Discard, r.Body, maxBodyBytes)
		w.Header().Set("Retry-After", "1")
		code = http.StatusTooManyRequests
	}
	h.reject(w, r, code, err.Error())
}

// denyOversized answers a review that is past a limit with a verdict, since after an HTTP error an entry that fails open
// would admit it. It reports false for a body that does not start like a review.
func (h *handler) denyOversized(w http.ResponseWriter, r *http.Request, start []byte, cause error) bool {
	uid, version := gjson.GetBytes(start, "request.uid").Str, gjson.GetBytes(start, "apiVersion").Str
	if uid == "" {
		return false
	}
	_, _ = io.Copy(io.Discard, r.Body) // A caller does not read an answer that comes before it has sent all. The read timeout bounds this.
	response := &admissionv1.AdmissionResponse{UID: types.UID(uid), Allowed: h.Settings.Observe}
	if !response.Allowed {
		response.Result = &apierrors.NewRequestEntityTooLargeError("celgate cannot judge the request: " + cause.Error()).ErrStatus
	}
	w.Header()["Content-Type"] = jsonContentType
	review := admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: cmp.Or(version, admissionv1.SchemeGroupVersion.String()), Kind: "AdmissionReview"}, Response: response}
	_ = json.NewEncoder(w).Encode(review) // The only error is a caller that has gone.
	return true
}
