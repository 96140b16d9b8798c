package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

// FailuresKey is the audit annotation that lists the failures under Audit bindings.
const FailuresKey = "validation_failure"

// Kubernetes' limits.
const maxAuditKey, maxAuditValue, maxAuditedFailures = 63, 10 << 10, 50

// AuditKey is the key of a policy's audit annotation. kube-apiserver puts the webhook's name and a slash before it,
// and drops a key that is too long, so a long one ends in a hash of the whole.
func AuditKey(policy, key string) string {
	whole := policy + "." + key
	if len(whole) <= maxAuditKey {
		return whole
	}
	sum := sha256.Sum256([]byte(whole))
	suffix := "-" + hex.EncodeToString(sum[:5])
	return whole[:maxAuditKey-len(suffix)] + suffix
}

func (r *evaluation) audit(policy, key, value string) {
	if value = strings.TrimSpace(value); value != "" {
		r.note(AuditKey(policy, key), strings.Clone(value[:min(len(value), maxAuditValue)])) // the whole may be far larger
	}
}

// note adds a value to an audit annotation.
func (r *evaluation) note(key, value string) {
	if r.audited == nil {
		r.audited = map[string][]string{}
	}
	if !slices.Contains(r.audited[key], value) {
		r.audited[key] = append(r.audited[key], value)
	}
}

type auditedFailure struct {
	Message           string                                     `json:"message"`
	Policy            string                                     `json:"policy"`
	Binding           string                                     `json:"binding"`
	ExpressionIndex   int                                        `json:"expressionIndex"`
	ValidationActions []admissionregistrationv1.ValidationAction `json:"validationActions"`
}

func (r *evaluation) auditAnnotations() (map[string]string, error) {
	var failures []auditedFailure
	for i := range r.failures {
		if f := &r.failures[i]; f.Audit && len(failures) < maxAuditedFailures {
			failures = append(failures, auditedFailure{f.Message, f.Policy, f.Binding, f.Index, f.binding.Actions})
		}
	}
	if failures == nil && r.audited == nil {
		return nil, nil
	}
	annotations := make(map[string]string, len(r.audited)+1)
	for key, values := range r.audited {
		annotations[key] = strings.Join(values, ", ")
	}
	if failures == nil {
		return annotations, nil
	}
	encoded, err := json.Marshal(failures)
	annotations[FailuresKey] = string(encoded)
	return annotations, err
}
