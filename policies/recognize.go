package policies

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const admissionGroup = admissionregistrationv1.GroupName

// admissionKind is one of the kinds that are validated. Its versions have the same fields, so all decode as v1.
type admissionKind struct {
	empty    runtime.Object
	isPolicy bool // or a binding
}

var admissionKinds = map[string]admissionKind{
	"ValidatingAdmissionPolicy":        {&admissionregistrationv1.ValidatingAdmissionPolicy{}, true},
	"ValidatingAdmissionPolicyBinding": {&admissionregistrationv1.ValidatingAdmissionPolicyBinding{}, true},
	"MutatingAdmissionPolicy":          {&admissionregistrationv1.MutatingAdmissionPolicy{}, true},
	"MutatingAdmissionPolicyBinding":   {&admissionregistrationv1.MutatingAdmissionPolicyBinding{}, true},
	"ValidatingWebhookConfiguration":   {&admissionregistrationv1.ValidatingWebhookConfiguration{}, false},
	"MutatingWebhookConfiguration":     {&admissionregistrationv1.MutatingWebhookConfiguration{}, false},
}

var admissionKindNames = slices.Sorted(maps.Keys(admissionKinds))

func (k admissionKind) apiVersions() []string {
	if k.isPolicy {
		return []string{admissionGroup + "/v1", admissionGroup + "/v1beta1"}
	}
	return []string{admissionGroup + "/v1"}
}

func (id identity) isAdmissionKind() bool {
	_, known := admissionKinds[id.kind]
	return known && id.group == admissionGroup
}

// checkKind refuses what is nearly a policy: taken for a param, it would silently enforce nothing.
func (m manifest) checkKind(inConfigMap bool) *field.Error {
	kind, known := admissionKinds[m.kind]
	group, _, _ := strings.Cut(m.apiVersion, "/")
	meant := Closest(m.kind, admissionKindNames)
	switch {
	case known && !slices.Contains(kind.apiVersions(), m.apiVersion):
		return field.NotSupported(field.NewPath("apiVersion"), m.apiVersion, kind.apiVersions())
	case !known && meant != "":
		return field.NotSupported(field.NewPath("kind"), m.kind, []string{meant})
	case !known && Closest(group, []string{admissionGroup, "admissionregistration"}) != "":
		return field.NotSupported(field.NewPath("kind"), m.kind, admissionKindNames)
	case inConfigMap && !kind.isPolicy:
		return field.Invalid(field.NewPath("kind"), m.kind, "a policy ConfigMap may hold only policies and bindings")
	}
	return nil
}

// Closest returns the candidate that word is probably a misspelling of, or "".
func Closest(word string, candidates []string) string {
	best, bestDistance := "", min(len(word)/3, 3)+1
	for _, candidate := range candidates {
		if max(len(word)-len(candidate), len(candidate)-len(word)) >= bestDistance {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}
