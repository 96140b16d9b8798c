// Package status is what each replica says of itself in a Lease of its own, and what those reports add up to. It is not a stable API.
package status

import (
	"encoding/base32"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/server/store"
)

const (
	hashLength = 12
	// listBytes is the part of a Lease's 256 KiB of annotations that the ConfigMaps may take.
	listBytes = 64 << 10
	// liveBytes is where ConfigMaps with nothing to say stop being listed. Each change has every replica write its Lease, and read all others.
	liveBytes = 12 << 10
)

// Report is what a replica enforces. Replicas of other versions read it, so only add to it.
type Report struct {
	// PolicyHash is empty until the replica is ready.
	PolicyHash string
	// ConfigMaps has as many as fit, those with something to say first. Seen stands for the others.
	ConfigMaps map[string]ConfigMap
	Seen       Seen
	// Problems are the replica's own.
	Problems []store.Problem
	// Specs is what the replica asks of the webhook configurations, as package registration encodes it.
	Specs string
	// Off says that a webhook configuration has been turned off.
	Off bool
	// ReachedAt is the host by which kube-apiserver has called the replica, if it has.
	ReachedAt string
}

// ConfigMap is what a replica has made of one content of a policy ConfigMap.
type ConfigMap struct {
	Hash       string          `json:"hash"`
	State      store.State     `json:"state"`
	Problems   []store.Problem `json:"problems,omitempty"`
	Unreadable int             `json:"unreadable,omitempty"`
}

// Seen sums up all the ConfigMaps that a replica knows, in a size that does not grow with them.
type Seen struct {
	// Digest is of their contents, and ResourceVersion is the latest of theirs.
	Digest          string `json:"digest"`
	ResourceVersion string `json:"resourceVersion"`
	// RestIsLive says that each one that is not listed is live and has no problem.
	RestIsLive bool `json:"restIsLive"`
}

// digest does not depend on the order of the hashes.
func digest(contentHashes []string) string {
	var sum uint64
	for _, hash := range contentHashes {
		part, _ := base32.StdEncoding.DecodeString(hash[:16]) // That is how it was encoded.
		sum += binary.BigEndian.Uint64(part)
	}
	return strconv.FormatUint(sum, 16)
}

// SetConfigMaps fills in ConfigMaps and Seen.
func (r *Report) SetConfigMaps(all []store.Status) {
	r.ConfigMaps, r.Seen = map[string]ConfigMap{}, Seen{RestIsLive: true}
	hashes := make([]string, len(all))
	for i, s := range all {
		hashes[i] = s.Hash
		if r.Seen.ResourceVersion == "" || store.IsLater(s.ResourceVersion, r.Seen.ResourceVersion) {
			r.Seen.ResourceVersion = s.ResourceVersion
		}
	}
	r.Seen.Digest = digest(hashes)

	left := listBytes
	for _, wanted := range []bool{true, false} {
		for _, s := range all {
			if notable := s.State != store.Live || s.Problems != nil; notable != wanted {
				continue
			}
			if left <= 0 || !wanted && listBytes-left >= liveBytes {
				r.Seen.RestIsLive = !wanted
				return
			}
			r.ConfigMaps[s.Name] = summarize(s, left > listBytes/2)
			left -= len(s.Name) + len(toJSON(r.ConfigMaps[s.Name]))
		}
	}
}

// summarize keeps a few problems, and without messages only their reasons.
func summarize(s store.Status, withMessages bool) ConfigMap {
	const mostProblems = 8
	summary := ConfigMap{Hash: s.Hash[:hashLength], State: s.State, Unreadable: s.Unreadable}
	for _, problem := range s.Problems {
		isRepeat := slices.ContainsFunc(summary.Problems, func(p store.Problem) bool { return p.Reason == problem.Reason })
		switch {
		case withMessages && len(summary.Problems) < mostProblems:
			summary.Problems = append(summary.Problems, store.Problem{Reason: problem.Reason, Message: Shorten(problem.Message, MaxMessage)})
		case !isRepeat:
			summary.Problems = append(summary.Problems, store.Problem{Reason: problem.Reason, Message: problem.Reason})
		}
	}
	return summary
}

// About gives what the replica has made of a ConfigMap's present content, if it has seen that.
// sameContents says that Seen.Digest is that of all the present ConfigMaps.
func (r Report) About(cm *corev1.ConfigMap, contentHash string, sameContents bool) (_ ConfigMap, seen bool) {
	if listed, found := r.ConfigMaps[cm.Name]; found {
		return listed, listed.Hash == contentHash[:hashLength]
	}
	return ConfigMap{State: store.Live}, r.Seen.RestIsLive && (sameContents || (r.Seen.ResourceVersion != "" && !store.IsLater(cm.ResourceVersion, r.Seen.ResourceVersion)))
}

// MaxMessage is the length of a message that suits an Event.
const MaxMessage = 1024

// Shorten cuts a message to a number of bytes.
func Shorten(message string, limit int) string {
	const mark = "..."
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len(mark)], "") + mark
}
