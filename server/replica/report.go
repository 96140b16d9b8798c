package replica

import (
	"strings"

	"github.com/celgate/celgate/server/cluster"
)

const (
	// hashLength keeps a thousand ConfigMaps within the 256 KiB that an object's annotations may total.
	hashLength = 12
	// problemBytes is shared by the problems of all ConfigMaps.
	problemBytes = 32 << 10
)

// Report is what a replica enforces.
type Report struct {
	// PolicyHash is empty until the replica is ready.
	PolicyHash string
	ConfigMaps map[string]ConfigMap
	// Needs is what the replica asks of the webhook configurations, encoded by package registration.
	Needs string
	// Off says that a webhook configuration has been turned off.
	Off bool
}

// ConfigMap is what a replica has made of one content of a policy ConfigMap.
type ConfigMap struct {
	Hash     string            `json:"hash"`
	State    cluster.State     `json:"state"`
	Problems []cluster.Problem `json:"problems,omitempty"`
}

// IsAbout reports whether this is about the content with that cluster.ContentHash.
func (c ConfigMap) IsAbout(contentHash string) bool {
	return c.Hash == contentHash[:hashLength]
}

// Summarize shortens the problems until they fit in a Lease.
func Summarize(all []cluster.PolicyMap) map[string]ConfigMap {
	summaries, left := map[string]ConfigMap{}, problemBytes
	for _, m := range all {
		summary := ConfigMap{Hash: m.Hash[:hashLength], State: m.State()}
		for _, problem := range m.Problems {
			if left > 0 {
				problem.Message = Shorten(problem.Message)
				left -= len(problem.Message)
				summary.Problems = append(summary.Problems, problem)
			}
		}
		summaries[m.ConfigMap.Name] = summary
	}
	return summaries
}

// Shorten cuts a message to the 1 KiB that suits an Event.
func Shorten(message string) string {
	const limit, mark = 1024, "..."
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len(mark)], "") + mark
}
