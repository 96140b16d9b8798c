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

// These limits are Kubernetes' own.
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

// annotateForPolicy adds the value of one of a policy's auditAnnotations.
func (d *Decision) annotateForPolicy(policy, key, value string) {
	if value := strings.TrimSpace(value); value != "" {
		// The copy lets go of the whole value, which may be far larger.
		d.annotate(AuditKey(policy, key), strings.Clone(value[:min(len(value), maxAuditValue)]))
	}
}

// annotate adds a value to an audit annotation.
func (d *Decision) annotate(key, value string) {
	if d.annotations == nil {
		d.annotations = map[string][]string{}
	}
	if !slices.Contains(d.annotations[key], value) {
		d.annotations[key] = append(d.annotations[key], value)
	}
}

type auditedFailure struct {
	Message           string                                     `json:"message"`
	Policy            string                                     `json:"policy"`
	Binding           string                                     `json:"binding"`
	ExpressionIndex   int                                        `json:"expressionIndex"`
	ValidationActions []admissionregistrationv1.ValidationAction `json:"validationActions"`
}

func (d *Decision) auditAnnotations() (map[string]string, error) {
	var failures []auditedFailure
	for i := range d.Failures {
		if f := &d.Failures[i]; f.Audits() && len(failures) < maxAuditedFailures {
			failures = append(failures, auditedFailure{f.message, f.Policy, f.Binding, f.Index, f.binding.Actions})
		}
	}
	if failures == nil && d.annotations == nil {
		return nil, nil
	}
	annotations := make(map[string]string, len(d.annotations)+1)
	for key, values := range d.annotations {
		annotations[key] = strings.Join(values, ", ")
	}
	if failures == nil {
		return annotations, nil
	}
	encoded, err := json.Marshal(failures)
	annotations[FailuresKey] = string(encoded)
	return annotations, err
}

// ExceptionsKey is the audit annotation that lists the exceptions that a request used.
const ExceptionsKey = "exceptions"

// annotateExceptions writes its JSON piece by piece, since encoding the structs would be half of what exceptions cost.
func (d *Decision) annotateExceptions(scratch *writer) {
	used := d.Exceptions
	if used == nil {
		return
	}
	w := (*scratch)[:0]
	w.raw("[")
	for _, x := range used[:min(len(used), maxAuditedFailures)] {
		w.raw(`{"exception":`)
		w.text(x.Exception)
		w.raw(`,"policy":`)
		w.text(x.Policy)
		if x.Binding != "" {
			w.raw(`,"binding":`)
			w.text(x.Binding)
		}
		w.raw(`,"reason":`)
		w.text(x.Reason)
		w.raw("},")
	}
	w.close(']')
	*scratch = w
	d.annotate(ExceptionsKey, string(w))
}
