package cluster

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies"
)

// Each policy ConfigMap's last good version is stored as a copy: a ConfigMap with the very same keys and values.
// All else is in annotations, which do not count toward the limit of 1 MiB, so a copy always fits.
const (
	// CopyLabel, with the value "true", marks the copies.
	CopyLabel = "celgate.dev/last-good"

	formatAnnotation        = "celgate.dev/format"
	sourceVersionAnnotation = "celgate.dev/source-resource-version"
	copyFormat              = "1"
)

// copyName goes by UID, so that a new ConfigMap inherits nothing from a deleted one of the same name.
func copyName(source *corev1.ConfigMap) string {
	return "last-good-" + string(source.UID)
}

// CopyName is the name under which the ConfigMap's last good version is stored.
func (m PolicyMap) CopyName() string {
	return copyName(m.ConfigMap)
}

// Copy gives the ConfigMap that stores m.Good.
func (m PolicyMap) Copy() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name:            m.CopyName(),
			Labels:          map[string]string{CopyLabel: "true"},
			Annotations:     map[string]string{formatAnnotation: copyFormat, sourceVersionAnnotation: m.Good.resourceVersion},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: m.ConfigMap.Name, UID: m.ConfigMap.UID}},
		},
		Data:       m.Good.content.Data,
		BinaryData: m.Good.content.BinaryData,
	}
}

// HasKnownFormat is false for a copy that a later celgate wrote. Such a copy must be neither changed nor deleted.
func HasKnownFormat(stored *corev1.ConfigMap) bool {
	return stored.Annotations[formatAnnotation] == copyFormat
}

func readCopy(stored, source *corev1.ConfigMap) (*Version, error) {
	if !HasKnownFormat(stored) {
		return nil, fmt.Errorf("%s has format %q, and this celgate reads only %q", stored.Name, stored.Annotations[formatAnnotation], copyFormat)
	}
	content := &corev1.ConfigMap{ObjectMeta: source.ObjectMeta, Data: stored.Data, BinaryData: stored.BinaryData}
	loader := policies.Loader{Stored: true}
	loaded := loader.Load(policies.ConfigMapSources(content))
	if err := loaded.Err(); err != nil {
		return nil, err
	}
	return &Version{ContentHash(content), content, stored.Annotations[sourceVersionAnnotation], loaded.Set}, nil
}
