package store

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/celgate/celgate/policies"
)

// Each policy ConfigMap's last good version is stored as a copy: a ConfigMap with the very same keys and values.
// All else is in annotations, which do not count toward the limit of 1 MiB, so a copy always fits.
const (
	copyLabel = "celgate.dev/last-good"
	// copyPrefix comes before the source's UID, so that a new ConfigMap inherits nothing from a deleted one of the same name.
	copyPrefix = "last-good-"

	// FormatAnnotation is on each ConfigMap that celgate writes. One in a format that it does not know is never changed or deleted.
	FormatAnnotation        = "celgate.dev/format"
	copyFormat              = "1"
	sourceVersionAnnotation = "celgate.dev/source-resource-version"
)

func sourceOf(stored *corev1.ConfigMap) types.UID {
	return types.UID(strings.TrimPrefix(stored.Name, copyPrefix))
}

func hasKnownFormat(stored *corev1.ConfigMap) bool {
	return stored.Annotations[FormatAnnotation] == copyFormat
}

func sameContent(a, b *corev1.ConfigMap) bool {
	return maps.Equal(a.Data, b.Data) && maps.EqualFunc(a.BinaryData, b.BinaryData, bytes.Equal)
}

// storedCopy is compiled only when it is needed, which is seldom.
type storedCopy struct {
	stored *corev1.ConfigMap
	load   func() (*Version, error)
}

func newStoredCopy(stored, source *corev1.ConfigMap) *storedCopy {
	if stored == nil {
		return nil
	}
	content := &corev1.ConfigMap{ObjectMeta: source.ObjectMeta, Data: stored.Data, BinaryData: stored.BinaryData}
	return &storedCopy{stored, sync.OnceValues(func() (*Version, error) {
		if !hasKnownFormat(stored) {
			return nil, fmt.Errorf("%s has format %q, and this celgate reads only %q", stored.Name, stored.Annotations[FormatAnnotation], copyFormat)
		}
		loaded := (&policies.Loader{Stored: true}).Load(policies.ConfigMapSources(content))
		if err := loaded.Err(); err != nil {
			return nil, err
		}
		return &Version{Hash: ContentHash(content), Set: loaded.Set, content: content, resourceVersion: stored.Annotations[sourceVersionAnnotation]}, nil
	})}
}

func (c *storedCopy) is(stored *corev1.ConfigMap) bool {
	return (c == nil && stored == nil) || (c != nil && c.stored == stored)
}

// Save makes the copies hold the revision's versions, and deletes those of ConfigMaps that are gone. latest are the
// ConfigMaps that exist, which the revision may lag behind. It stops at the first error, since the rest would meet it too.
func (r *Revision) Save(ctx context.Context, client coreclient.ConfigMapInterface, latest, copies []*corev1.ConfigMap) error {
	exists := make(map[types.UID]bool, len(latest))
	for _, cm := range latest {
		exists[cm.UID] = true
	}
	copyOf := make(map[types.UID]*corev1.ConfigMap, len(copies))
	for _, stored := range copies {
		copyOf[sourceOf(stored)] = stored
		if !exists[sourceOf(stored)] && hasKnownFormat(stored) {
			if err := client.Delete(ctx, stored.Name, *metav1.NewRVDeletionPrecondition(stored.ResourceVersion)); !isBehind(err) {
				return fmt.Errorf("deleting the last good version %s: %w", stored.Name, err)
			}
		}
	}
	for _, m := range r.ConfigMaps {
		if version := r.versions[m.UID]; version != nil && exists[m.UID] && m.CopyErr == nil {
			if err := version.save(ctx, client, copyOf[m.UID]); !isBehind(err) {
				return fmt.Errorf("storing the last good version of %s: %w", m.Name, err)
			}
		}
	}
	return nil
}

// isBehind is true for no error, and for those that mean that a watch has yet to catch up. That starts another attempt.
func isBehind(err error) bool {
	return err == nil || apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

func (v *Version) save(ctx context.Context, client coreclient.ConfigMapInterface, stored *corev1.ConfigMap) (err error) {
	source := v.content
	if stored != nil && (v.savedAs.Load() == stored || !hasKnownFormat(stored) || sameContent(stored, source) || IsLater(stored.Annotations[sourceVersionAnnotation], v.resourceVersion)) {
		v.savedAs.Store(stored)
		return nil
	}
	wanted := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name:            copyPrefix + string(source.UID),
			Labels:          map[string]string{copyLabel: "true"},
			Annotations:     map[string]string{FormatAnnotation: copyFormat, sourceVersionAnnotation: v.resourceVersion},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: source.Name, UID: source.UID}},
		},
		Data:       source.Data,
		BinaryData: source.BinaryData,
	}
	if stored == nil {
		_, err = client.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	}
	wanted.ResourceVersion = stored.ResourceVersion
	_, err = client.Update(ctx, wanted, metav1.UpdateOptions{})
	return err
}
