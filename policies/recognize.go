package policies

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const admissionGroup, ownGroup = admissionregistrationv1.GroupName, "celgate.dev"

// admissionKind is one of the kinds that are validated. Its versions have the same fields, so all decode as v1.
type admissionKind struct {
	group    string
	empty    func() metav1.Object
	isPolicy bool // It is also set for the other kinds that belong in a policy ConfigMap.
}

func kindOf[T any, P interface {
	*T
	metav1.Object
}](group string, isPolicy bool) admissionKind {
	return admissionKind{group, func() metav1.Object { return P(new(T)) }, isPolicy}
}

var admissionKinds = map[string]admissionKind{
	"ValidatingAdmissionPolicy":        kindOf[admissionregistrationv1.ValidatingAdmissionPolicy](admissionGroup, true),
	"ValidatingAdmissionPolicyBinding": kindOf[admissionregistrationv1.ValidatingAdmissionPolicyBinding](admissionGroup, true),
	"MutatingAdmissionPolicy":          kindOf[admissionregistrationv1.MutatingAdmissionPolicy](admissionGroup, true),
	"MutatingAdmissionPolicyBinding":   kindOf[admissionregistrationv1.MutatingAdmissionPolicyBinding](admissionGroup, true),
	"ValidatingWebhookConfiguration":   kindOf[admissionregistrationv1.ValidatingWebhookConfiguration](admissionGroup, false),
	"MutatingWebhookConfiguration":     kindOf[admissionregistrationv1.MutatingWebhookConfiguration](admissionGroup, false),
	"PolicyException":                  kindOf[exceptionDocument](ownGroup, true),
	"WorkloadKind":                     kindOf[workloadDocument](ownGroup, true),
	"GeneratingPolicy":                 kindOf[generatorDocument](ownGroup, true),
}

var admissionKindNames = slices.Sorted(maps.Keys(admissionKinds))

func (k admissionKind) apiVersions(name string) []string {
	if k.group == ownGroup {
		return []string{ownGroup + "/v1alpha1"}
	}
	if strings.HasPrefix(name, "MutatingAdmissionPolicy") {
		return []string{admissionGroup + "/v1", admissionGroup + "/v1beta1", admissionGroup + "/v1alpha1"}
	}
	if k.isPolicy {
		return []string{admissionGroup + "/v1", admissionGroup + "/v1beta1"}
	}
	return []string{admissionGroup + "/v1"}
}

func (id identity) isAdmissionKind() bool {
	kind, known := admissionKinds[id.kind]
	return known && id.group == kind.group
}

// isOurs is true for what celgate or celcheck acts on, as opposed to what a policy may read.
func (m parsed) isOurs() bool {
	return m.identity().isAdmissionKind() || m.isPolicyConfigMap() || m.identity().group == ownGroup
}

// checkKind refuses what is nearly a policy: taken for a param, it would silently enforce nothing.
func (m parsed) checkKind(inConfigMap bool) *field.Error {
	kind, known := admissionKinds[m.Type.Kind]
	group, _, _ := strings.Cut(m.APIVersion, "/")
	meant := Closest(m.Type.Kind, admissionKindNames)
	// Other projects have kinds named like celgate's own.
	if admissionKinds[meant].group == ownGroup && Closest(group, []string{ownGroup, "celgate", admissionGroup}) == "" && strings.Contains(m.APIVersion, "/") {
		kind, known, meant = admissionKind{}, false, ""
	}
	switch {
	case known && !slices.Contains(kind.apiVersions(m.Type.Kind), m.APIVersion):
		return field.NotSupported(field.NewPath("apiVersion"), m.APIVersion, kind.apiVersions(m.Type.Kind))
	case !known && meant != "":
		return field.NotSupported(field.NewPath("kind"), m.Type.Kind, []string{meant})
	case !known && Closest(group, []string{admissionGroup, "admissionregistration"}) != "":
		return field.NotSupported(field.NewPath("kind"), m.Type.Kind, admissionKindNames)
	case !known && group == ownGroup && m.Type.Kind != TestKind:
		own := slices.DeleteFunc(slices.Clone(admissionKindNames), func(name string) bool { return admissionKinds[name].group != ownGroup })
		return field.NotSupported(field.NewPath("kind"), m.Type.Kind, append(own, TestKind))
	case inConfigMap && !kind.isPolicy:
		return field.Invalid(field.NewPath("kind"), m.Type.Kind, "a policy ConfigMap may hold only policies, bindings and exceptions")
	}
	return nil
}

// Suggest ends a message with the candidate that word is probably a misspelling of. It is empty when there is none.
func Suggest(word string, candidates []string) string {
	if meant := Closest(word, candidates); meant != "" {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return ""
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
