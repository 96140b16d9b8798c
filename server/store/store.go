// Package store turns policy ConfigMaps into a set of policies. It keeps the last good version of each,
// so that a broken edit changes nothing, and says what has become of each. It is not a stable API.
package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
)

// Scopes are where a namespace's policy ConfigMaps are, and the copies of their last good versions.
func Scopes(namespace string) (configMaps, copies cluster.Scope) {
	labelled := func(label string) cluster.Scope {
		return cluster.Scope{Resource: cluster.ConfigMaps, Namespace: namespace, Labels: label + "=true"}
	}
	return labelled(policies.Label), labelled(copyLabel)
}

// ConfigMap is one state of a policy ConfigMap. It is immutable.
type ConfigMap struct {
	*corev1.ConfigMap
	// Hash is the ContentHash.
	Hash string
	// Err holds the errors in the present content.
	Err error
	// Good is the newest version without errors, or nil.
	Good *Version
	// CopyErr says why the stored last good version of a broken ConfigMap, which other replicas may enforce, does not load here.
	CopyErr error

	loader *policies.Loader
	copy   *storedCopy // It is nil when no last good version is stored.
}

// Version is the content of a policy ConfigMap at a time when it had no errors.
type Version struct {
	Hash string
	Set  policies.Set

	content         *corev1.ConfigMap
	resourceVersion string

	naming   sync.Once
	allNames []string
	savedAs  atomic.Pointer[corev1.ConfigMap] // This copy was last found to need no writing.
}

// Hash is SHA-256 in base32.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return base32.StdEncoding.EncodeToString(sum[:])
}

// ContentHash identifies a ConfigMap's name, keys and values.
func ContentHash(cm *corev1.ConfigMap) string {
	var parts []byte
	for _, source := range policies.ConfigMapSources(cm) {
		parts = fmt.Appendln(parts, source.Name, Hash(source.Data))
	}
	return Hash(parts)
}

// Store remembers what it has compiled. The zero value is ready. It is for one goroutine.
type Store struct {
	byUID map[types.UID]*ConfigMap
	all   []*ConfigMap
}

// Update gives the ConfigMaps, oldest first. One that has not changed keeps its pointer.
func (s *Store) Update(configMaps, copies []*corev1.ConfigMap) []*ConfigMap {
	copyOf := make(map[types.UID]*corev1.ConfigMap, len(copies))
	for _, stored := range copies {
		copyOf[sourceOf(stored)] = stored
	}
	byUID := make(map[types.UID]*ConfigMap, len(configMaps))
	var added []*ConfigMap
	for _, cm := range configMaps {
		known := s.byUID[cm.UID]
		byUID[cm.UID] = known.with(cm, copyOf[cm.UID])
		if known == nil {
			added = append(added, byUID[cm.UID])
		}
	}
	all := make([]*ConfigMap, 0, len(configMaps))
	for _, earlier := range s.all {
		if now := byUID[earlier.UID]; now != nil {
			all = append(all, now)
		}
	}
	if added != nil {
		all = append(all, added...)
		slices.SortFunc(all, byAge)
	}
	s.byUID, s.all = byUID, all
	return all
}

// with gives the state that follows m, which may be nil. A broken ConfigMap falls back on its stored copy.
func (m *ConfigMap) with(cm, stored *corev1.ConfigMap) *ConfigMap {
	if m == nil {
		// What is in the cluster has been accepted, so it gets the libraries of stored expressions.
		m = &ConfigMap{loader: &policies.Loader{Stored: true}}
	}
	if m.ConfigMap == cm && m.copy.is(stored) {
		return m
	}
	next := *m
	if next.ConfigMap != cm {
		next.ConfigMap, next.Hash = cm, ContentHash(cm)
	}
	if next.Hash != m.Hash {
		loaded := next.loader.Load(policies.ConfigMapSources(cm))
		next.Err = loaded.Err()
		if next.Err == nil {
			next.Good = &Version{Hash: next.Hash, Set: loaded.Set, content: cm, resourceVersion: cm.ResourceVersion}
		}
	}
	if !next.copy.is(stored) {
		next.copy = newStoredCopy(stored, cm)
	}
	next.CopyErr = nil
	if next.Err != nil && stored != nil {
		var version *Version
		version, next.CopyErr = next.copy.load()
		if version != nil && (next.Good == nil || IsLater(version.resourceVersion, next.Good.resourceVersion)) {
			next.Good = version
		}
	}
	return &next
}

// stored gives the version in the copy, or nil.
func (m *ConfigMap) stored() *Version {
	switch {
	case m.copy == nil:
		return nil
	case m.Good != nil && sameContent(m.Good.content, m.copy.stored):
		return m.Good
	}
	version, _ := m.copy.load() // One that does not load is as good as none.
	return version
}

// IsLater compares the resourceVersions of two objects of one resource.
func IsLater(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

func byAge(a, b *ConfigMap) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// List reads the ConfigMaps of a scope once.
func List(ctx context.Context, clients cluster.Clients, scope cluster.Scope) (all []*corev1.ConfigMap, err error) {
	_, err = clients.List(ctx, scope, func(object cluster.Object) error {
		all = append(all, &corev1.ConfigMap{})
		return object.Decode(all[len(all)-1])
	})
	if err != nil {
		return nil, fmt.Errorf("reading the policy ConfigMaps: %w", err)
	}
	return all, nil
}

// Read gives a namespace's policies as a webhook that has just started would load them. It warns of what it passes over.
func Read(ctx context.Context, clients cluster.Clients, namespace string, warn func(string)) (policies.Set, error) {
	policyScope, copyScope := Scopes(namespace)
	configMaps, err := List(ctx, clients, policyScope)
	if err != nil {
		return policies.Set{}, err
	}
	copies, err := List(ctx, clients, copyScope)
	if err != nil {
		return policies.Set{}, err
	}
	revision := Latest(new(Store).Update(configMaps, copies))
	for _, m := range revision.ConfigMaps {
		if m.Err != nil {
			warn(fmt.Sprintf("ConfigMap %s is rejected; its last good version, if any, stays in effect: %v", m.Name, m.Err))
		}
	}
	for _, c := range revision.conflicts {
		warn(c.String())
	}
	return revision.Set, nil
}
