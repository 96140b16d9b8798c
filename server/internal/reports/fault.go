package reports

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/celgate/celgate/server/cluster"
)

// fault names what should be audited and is not. A resource that only a wildcard reaches, and Secrets,
// show only in a gauge, since an operator may well withhold the right to them.
func (a *auditor) fault() error {
	faults, current := maps.Clone(a.plan.skipped), a.plan.inEffect != nil
	unwatched := slices.Collect(maps.Keys(faults))
	a.mutex.Lock()
	for _, t := range a.trackers {
		name, state := t.Scope.Resource.GroupResource().String(), t.State()
		current = current && (state.Refused() || state.Synced && t.stale == t.caughtUp)
		err := cmp.Or(t.Fault(cluster.Grace), t.err)
		if err != nil {
			unwatched = append(unwatched, name)
		}
		if err != nil && (!state.Refused() || isNamed(t.listing) && t.Scope.Resource != cluster.Secrets) {
			faults[name] = err
		}
	}
	a.mutex.Unlock()

	a.metrics.current.Set(map[bool]float64{true: 1}[current])
	for _, name := range a.unwatched {
		if !slices.Contains(unwatched, name) {
			a.metrics.unwatched.DeleteLabelValues(name)
		}
	}
	for _, name := range unwatched {
		a.metrics.unwatched.WithLabelValues(name).Set(1)
	}
	a.unwatched = unwatched
	var all []error
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		all = append(all, fmt.Errorf("%s are not audited: %w", name, faults[name]))
	}
	return errors.Join(all...)
}
