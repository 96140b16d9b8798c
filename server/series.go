package server

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const otherLabel = "other"

// labelValues are those of one series, in the order of the metric's labels.
type labelValues = [4]string

// seriesCache finds a metric's series by its labels, and bounds how many there are.
// It is copied on write, which spares a request the hashing and the locks of Prometheus' vectors.
type seriesCache[Series any] struct {
	limit int
	// unbounded lists the labels that become otherLabel in a series that would be past the limit.
	unbounded []int
	create    func(values []string) Series

	known  atomic.Pointer[map[labelValues]Series]
	adding sync.Mutex
}

type boundedCounter = seriesCache[prometheus.Counter]

// newPolicyCounter bounds its series, since each outlives its policy.
func newPolicyCounter(factory promauto.Factory, name, help string, labels []string, unbounded ...int) *boundedCounter {
	vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	create := func(values []string) prometheus.Counter { return vector.WithLabelValues(values[:len(labels)]...) }
	return &boundedCounter{limit: maxPolicySeries, unbounded: unbounded, create: create}
}

func (c *seriesCache[Series]) get(key labelValues) Series {
	known := c.current()
	series, found := known[key]
	if !found && len(known) >= c.limit {
		for _, i := range c.unbounded {
			key[i] = otherLabel
		}
		series, found = known[key]
	}
	if found {
		return series
	}

	c.adding.Lock()
	defer c.adding.Unlock()
	grown := map[labelValues]Series{key: c.create([]string{key[0], key[1], key[2], key[3]})}
	maps.Copy(grown, c.current())
	c.known.Store(&grown)
	return grown[key]
}

func (c *seriesCache[Series]) current() map[labelValues]Series {
	if known := c.known.Load(); known != nil {
		return *known
	}
	return nil
}
