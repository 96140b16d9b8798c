package server

import (
	"errors"
	"io"
	"net/http"
	"os"

	"go.uber.org/zap"
)

var rejectionCodes = []int{
	http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed,
	http.StatusRequestTimeout, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests,
}

// reject answers what will not be decided. The reason is not logged, since it may quote the request.
func (h *Handler) reject(w http.ResponseWriter, r *http.Request, code int, reason string) {
	http.Error(w, reason, code)
	h.log.Warn("request rejected", zap.Int("code", code), zap.String("remote", r.RemoteAddr))
	h.metrics.countRejected(code)
}

// rejectBody answers a body that could not be received or decoded.
func (h *Handler) rejectBody(w http.ResponseWriter, r *http.Request, err error) {
	code := http.StatusBadRequest
	switch {
	case errors.Is(err, errTooLarge), errors.Is(err, errTooManyValues):
		code = http.StatusRequestEntityTooLarge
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
