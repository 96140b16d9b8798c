package server

import (
	"maps"
	"sync"
	"sync/atomic"
)

const otherLabel = "other"

// seriesCache finds a metric's series by its labels, and bounds how many there are.
// It is copied on write, which spares a request the hashing and the locks of Prometheus' vectors.
type seriesCache[Labels comparable, Series any] struct {
	limit int
	// other replaces the labels that have no bound of their own, for a series that would be past the limit.
	other  func(Labels) Labels
	create func(Labels) Series

	known  atomic.Pointer[map[Labels]Series]
	adding sync.Mutex
}

func (c *seriesCache[Labels, Series]) get(key Labels) Series {
	known := c.current()
	series, found := known[key]
	if !found && len(known) >= c.limit {
		key = c.other(key)
		series, found = known[key]
	}
	if found {
		return series
	}

	c.adding.Lock()
	defer c.adding.Unlock()
	grown := map[Labels]Series{key: c.create(key)}
	maps.Copy(grown, c.current())
	c.known.Store(&grown)
	return grown[key]
}

func (c *seriesCache[Labels, Series]) current() map[Labels]Series {
	if known := c.known.Load(); known != nil {
		return *known
	}
	return nil
}
