package cluster

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/celgate/celgate/policies"
)

// PolicyMap is a policy ConfigMap and what has become of it.
type PolicyMap struct {
	ConfigMap *corev1.ConfigMap
	Hash      string
	// Good is the newest version without errors. Live is the one in the snapshot, which lags while its params are read.
	// Either may be nil.
	Good, Live *Version
	// StoredErr says why a stored last good version, which other replicas may enforce, does not load here.
	StoredErr error
	Problems  []Problem
}

// Version is the content of a policy ConfigMap at a time when it had no errors.
type Version struct {
	Hash string

	content         *corev1.ConfigMap
	resourceVersion string
	set             policies.Set
}

// Problem is something that a ConfigMap's author should know.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// The reasons of problems, and of the Events that report them.
const (
	Rejected          = "Rejected"
	NameTaken         = "NameTaken"
	ParamsUnavailable = "ParamsUnavailable"
	UnknownPolicy     = "UnknownPolicy"
)

// State is how far a ConfigMap's content has come.
type State string

// A pending ConfigMap has no errors, but is not in effect yet.
const (
	StateLive     State = "live"
	StatePending  State = "pending"
	StateRejected State = "rejected"
)

// State tells whether the ConfigMap's present content is in the snapshot.
func (m PolicyMap) State() State {
	switch {
	case m.Good == nil || m.Good.Hash != m.Hash:
		return StateRejected
	case m.Live == nil || m.Live.Hash != m.Hash:
		return StatePending
	}
	return StateLive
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

// shelf keeps the last good version of each ConfigMap, so that a broken edit changes nothing.
type shelf struct {
	log   *zap.Logger
	byUID map[types.UID]*shelved
}

type shelved struct {
	PolicyMap
	loader policies.Loader
	// triedCopy is the stored version that was last read.
	triedCopy *corev1.ConfigMap
}

// update gives the ConfigMaps, oldest first. A broken one falls back on its stored copy.
func (s *shelf) update(configMaps, copies []*corev1.ConfigMap) []PolicyMap {
	copyNamed := map[string]*corev1.ConfigMap{}
	for _, stored := range copies {
		copyNamed[stored.Name] = stored
	}
	var all []PolicyMap
	kept := map[types.UID]*shelved{}
	for _, cm := range configMaps {
		// What is in the cluster has been accepted, so it gets the libraries of stored expressions.
		item := cmp.Or(s.byUID[cm.UID], &shelved{loader: policies.Loader{Stored: true}})
		item.read(cm, s.log)
		item.fallBackOn(copyNamed[copyName(cm)])
		item.Live = item.Good
		kept[cm.UID] = item
		all = append(all, item.PolicyMap)
	}
	s.byUID = kept
	slices.SortFunc(all, byAge)
	return all
}

func (s *shelved) read(cm *corev1.ConfigMap, log *zap.Logger) {
	if s.ConfigMap == cm {
		return
	}
	s.ConfigMap = cm
	hash := ContentHash(cm)
	if hash == s.Hash {
		return
	}
	s.Hash, s.Problems = hash, nil
	loaded := s.loader.Load(policies.ConfigMapSources(cm))
	if err := loaded.Err(); err != nil {
		log.Error("ConfigMap rejected; its last good version, if any, stays in effect", zap.String("configMap", cm.Name), zap.Error(err))
		s.Problems = []Problem{{Rejected, err.Error()}}
		return
	}
	s.Good = &Version{hash, cm, cm.ResourceVersion, loaded.Set}
}

// fallBackOn takes the stored copy, which may be nil, unless a later good version has been seen.
func (s *shelved) fallBackOn(stored *corev1.ConfigMap) {
	if stored == nil || s.State() != StateRejected {
		s.triedCopy, s.StoredErr = nil, nil
		return
	}
	if stored == s.triedCopy {
		return
	}
	s.triedCopy = stored
	var version *Version
	if version, s.StoredErr = readCopy(stored, s.ConfigMap); s.StoredErr != nil {
		return
	}
	if s.Good == nil || isLater(version.resourceVersion, s.Good.resourceVersion) {
		s.Good = version
	}
}

func isLater(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

func byAge(a, b PolicyMap) int {
	return cmp.Or(a.ConfigMap.CreationTimestamp.Compare(b.ConfigMap.CreationTimestamp.Time), cmp.Compare(a.ConfigMap.Name, b.ConfigMap.Name))
}
