package reports

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/server/cluster"
)

// maxResults bounds what all reports together list, which is about 40 MiB in etcd. Their summaries count every failure.
const maxResults = 100_000

// publisher shows the ledger in the gauge and in reports. It is for one goroutine.
type publisher struct {
	*auditor
	// counted is what the gauge shows of each namespace.
	counted map[string]counts
	// limit is the most results that one namespace lists.
	limit int
	// unwritten are the namespaces whose reports may differ from the ledger.
	unwritten map[string]bool
	stores    map[audit.ReportAPI]*reportStore
	// failure is the last error in writing, after which nothing is written until retryAt.
	failure error
	retryAt time.Time
}

type counts struct {
	violations map[string]int // The key is a policy.
	results    int
}

func newPublisher(a *auditor) *publisher {
	return &publisher{auditor: a, counted: map[string]counts{}, limit: maxResults, unwritten: map[string]bool{}, stores: map[audit.ReportAPI]*reportStore{}}
}

// hasSettled reports whether a watch has listed its objects, or is not about to.
func hasSettled(w *cluster.Watch) bool {
	state := w.State()
	return state.Synced || state.Refused() || state.Err != nil && time.Since(state.Since) > retryAfter
}

// publish waits until every resource has been listed. A new leader would otherwise take findings out of the reports, and put them back.
func (p *publisher) publish(ctx context.Context) error {
	if p.plan.inEffect == nil || slices.ContainsFunc(p.allTrackers(), func(t *tracker) bool { return !hasSettled(t.Watch) }) {
		return nil
	}
	p.mutex.Lock()
	changed := p.unpublished
	p.unpublished = map[string]bool{}
	p.mutex.Unlock()
	for namespace := range changed {
		p.count(namespace)
	}
	maps.Copy(p.unwritten, changed)
	if limit := p.fairLimit(); limit != p.limit {
		for namespace, c := range p.counted {
			if c.results > min(limit, p.limit) {
				p.unwritten[namespace] = true
			}
		}
		p.limit = limit
	}
	return p.write(ctx)
}

func (p *publisher) subjects(namespace string) []audit.Subject {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.ledger.Subjects(namespace)
}

func (p *publisher) count(namespace string) {
	now, subjects := counts{violations: map[string]int{}}, p.subjects(namespace)
	for _, s := range subjects {
		for _, e := range s.Entries {
			if e.IsListed() {
				now.results++
			}
			if e.IsViolation() {
				now.violations[e.Policy]++
			}
		}
	}
	for policy := range p.counted[namespace].violations {
		if now.violations[policy] == 0 {
			p.metrics.violations.DeleteLabelValues(policy, namespace)
		}
	}
	for policy, n := range now.violations {
		p.metrics.violations.WithLabelValues(policy, namespace).Set(float64(n))
	}
	p.counted[namespace] = now
	if subjects == nil {
		delete(p.counted, namespace)
	}
}

// fairLimit halves the limit until the results fit, so the namespaces with few keep them all. It follows from the ledger alone.
func (p *publisher) fairLimit() int {
	for limit := maxResults; ; limit /= 2 {
		total := 0
		for _, c := range p.counted {
			total += min(c.results, limit)
		}
		if total <= maxResults {
			return limit
		}
	}
}

// write keeps the reports in the first API that is served, and deletes celgate's own in the other.
func (p *publisher) write(ctx context.Context) error {
	const turn, retryWrites = 2 * time.Second, 2 * time.Second
	if err := p.followAPIs(ctx); err != nil || len(p.stores) == 0 || slices.ContainsFunc(p.plan.apis, func(api audit.ReportAPI) bool { return !p.stores[api].isSynced() }) {
		if len(p.stores) == 0 {
			clear(p.unwritten)
		}
		return err
	}
	if time.Now().Before(p.retryAt) {
		return p.failure
	}
	p.failure = nil
	start := time.Now()
	for namespace := range p.unwritten {
		if time.Since(start) > turn { // The rest waits for the next round, so that the gauge stays current.
			break
		}
		var err error
		for i, api := range p.plan.apis {
			var subjects []audit.Subject
			if i == 0 {
				subjects = p.subjects(namespace)
			}
			err = cmp.Or(err, p.stores[api].set(ctx, namespace, p.ledger.Reports(api, p.Name, namespace, subjects, p.limit)))
		}
		if err == nil {
			delete(p.unwritten, namespace)
		} else {
			p.failure, p.retryAt = err, time.Now().Add(retryWrites)
		}
	}
	return p.failure
}

// followAPIs watches the reports of each API that is served, and notes the namespaces in which someone else has changed one.
func (p *publisher) followAPIs(ctx context.Context) (err error) {
	for api, s := range p.stores {
		if !slices.Contains(p.plan.apis, api) {
			s.stop()
			delete(p.stores, api)
		}
	}
	for _, api := range p.plan.apis {
		if p.stores[api] == nil {
			p.stores[api] = watchReports(ctx, p.auditor, api)
		}
		maps.Copy(p.unwritten, p.stores[api].takeChanged())
		err = cmp.Or(err, p.stores[api].fault())
	}
	return err
}
