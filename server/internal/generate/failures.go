package generate

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// The reasons of the Events on a trigger.
const (
	ReasonConflict = "GenerationConflict"
	ReasonFailed   = "GenerationFailed"
)

type failure struct{ policy, reason string }

// failures counts the triggers whose last pass left something undone.
type failures struct {
	gauge *prometheus.GaugeVec

	mutex     sync.Mutex
	byTrigger map[objectID][]failure
	counts    map[failure]int
}

func (f *failures) set(trigger objectID, now []failure) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.counts == nil {
		f.byTrigger, f.counts = map[objectID][]failure{}, map[failure]int{}
	}
	add := func(all []failure, n int) {
		for _, one := range all {
			f.counts[one] += n
			f.gauge.WithLabelValues(one.policy, one.reason).Set(float64(f.counts[one]))
		}
	}
	add(now, 1)
	add(f.byTrigger[trigger], -1)
	f.byTrigger[trigger] = now
	if now == nil {
		delete(f.byTrigger, trigger)
	}
}

func (f *failures) eachTrigger(visit func(objectID)) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for trigger := range f.byTrigger {
		visit(trigger)
	}
}

// summary names the generators that fail. A conflict is no failure: leaving that object alone is what the policy asks for.
func (f *failures) summary() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	failing := map[string]bool{}
	for one, count := range f.counts {
		if count > 0 && one.reason == ReasonFailed {
			failing[one.policy] = true
		}
	}
	if len(failing) == 0 {
		return nil
	}
	return fmt.Errorf("the generators %q fail for some triggers; the Events %s say why", slices.Sorted(maps.Keys(failing)), ReasonFailed)
}
