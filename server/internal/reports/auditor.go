package reports

import (
	"context"
	"runtime"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/internal/replica"
	"github.com/celgate/celgate/server/store"
)

// auditor keeps the ledger during one term of leadership.
type auditor struct {
	Options
	replica.Cluster
	metrics metrics
	changes changes
	// These belong to the goroutine that calls follow and fault.
	plan      plan
	unwatched []string

	// mutex is held while an object is judged. So the audit takes one core at most, and no verdict overtakes a later one.
	mutex    sync.Mutex
	ledger   *audit.Ledger
	trackers map[schema.GroupVersionKind]*tracker
	// unpublished are the namespaces whose verdicts have changed.
	unpublished map[string]bool
	worked      time.Duration
}

// tracker follows one resource. The auditor's mutex guards its fields.
type tracker struct {
	*cluster.Watch
	listing *audit.Listing
	basis   basis
	// stale counts the changes of the basis, and caughtUp how many of them every object has been judged by.
	stale, caughtUp int
	judgedAt        time.Time
	// err is why the last listing failed.
	err error
}

func newAuditor(ctx context.Context, o Options, on replica.Cluster, m metrics) *auditor {
	a := &auditor{Options: o, Cluster: on, metrics: m, ledger: audit.NewLedger(), trackers: map[schema.GroupVersionKind]*tracker{}, unpublished: map[string]bool{}}
	on.Mirror.OnNamespace(ctx, a.changes.noteNamespace)
	return a
}

// track starts to follow a resource. The caller must hold the mutex.
func (a *auditor) track(ctx context.Context, l *audit.Listing, b basis) {
	t := &tracker{listing: l, basis: b, judgedAt: time.Now()}
	a.trackers[l.Kind] = t
	t.Watch = a.Cache.Watch(ctx, cluster.Scope{Resource: l.Resource}, cluster.Handler{
		Put: func(object cluster.Object) error { return a.judge(ctx, t, object, false) },
		Delete: func(key cluster.Key) {
			a.mutex.Lock()
			defer a.mutex.Unlock()
			a.forget(t, key)
		},
	})
}

func (a *auditor) forget(t *tracker, key cluster.Key) {
	if a.trackers[t.listing.Kind] == t && a.ledger.Delete(t.listing.Kind, key.Namespace, key.Name) {
		a.unpublished[key.Namespace] = true
	}
}

// judge records the verdict on an object. again is for one from a listing, which may be behind the watch or ahead of it.
func (a *auditor) judge(ctx context.Context, t *tracker, object cluster.Object, again bool) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	kind := t.listing.Kind
	known := a.ledger.ResourceVersion(kind, object.Namespace, object.Name)
	if a.trackers[kind] != t || again && known == "" || store.IsLater(known, object.ResourceVersion) {
		return nil
	}
	defer a.giveWay(time.Now())
	verdict, judged := t.listing.Judge(ctx, object.JSON)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !judged:
		a.forget(t, object.Key)
	case a.ledger.Put(verdict):
		a.unpublished[verdict.Object.Namespace] = true
	}
	a.metrics.judged.Inc()
	return nil
}

// giveWay lets admission run. Go looks for new requests only when a processor is idle, or else every 10 ms, so yielding is not enough.
func (a *auditor) giveWay(start time.Time) {
	const turn, rest = time.Millisecond, 200 * time.Microsecond
	a.worked += time.Since(start)
	if a.worked < turn {
		runtime.Gosched()
		return
	}
	a.worked = 0
	time.Sleep(rest)
}

func (a *auditor) judgeScope(ctx context.Context, t *tracker, scope cluster.Scope, wanted func(cluster.Key) bool) error {
	_, err := a.Cache.List(ctx, scope, func(object cluster.Object) error {
		if !wanted(object.Key) {
			return nil
		}
		return a.judge(ctx, t, object, true)
	})
	return err
}

// resyncEvery covers what no change reports, such as a LimitRange that bears on a Pod template, or the authorizer's answers.
const resyncEvery = time.Hour

// judgeStale lists each resource again whose policies have changed.
func (a *auditor) judgeStale(ctx context.Context) {
	for _, t := range a.allTrackers() {
		a.mutex.Lock()
		goal, due := t.stale, t.stale != t.caughtUp || time.Since(t.judgedAt) > resyncEvery
		a.mutex.Unlock()
		if !due || !t.State().Synced {
			continue
		}
		err := a.judgeScope(ctx, t, t.Scope, func(cluster.Key) bool { return true })
		a.mutex.Lock()
		t.err = err
		if err == nil {
			t.caughtUp, t.judgedAt = goal, time.Now()
		}
		a.mutex.Unlock()
	}
}

// judgeAffected lists the objects again whose namespace, params or looked-up objects have changed.
func (a *auditor) judgeAffected(ctx context.Context) {
	namespaces, dependencies := a.changes.take()
	affected := map[*tracker]map[cluster.Key]bool{}
	a.mutex.Lock()
	a.ledger.EachAffected(namespaces, dependencies, func(r audit.Reference) {
		t := a.trackers[schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)]
		if affected[t] == nil {
			affected[t] = map[cluster.Key]bool{}
		}
		affected[t][cluster.Key{Namespace: r.Namespace, Name: r.Name}] = true
	})
	a.mutex.Unlock()
	for t, keys := range affected {
		scopes := scopesFor(t.Scope, keys)
		left := len(scopes) == 0
		for _, scope := range scopes {
			left = left || a.judgeScope(ctx, t, scope, func(key cluster.Key) bool { return keys[key] }) != nil
		}
		if left { // judgeStale takes over, and tries again until it succeeds.
			a.mutex.Lock()
			t.stale++
			a.mutex.Unlock()
		}
	}
}

// scopesFor gives a few listings that cover some objects: by name, or else by namespace. It gives none if they are too many.
func scopesFor(all cluster.Scope, keys map[cluster.Key]bool) (scopes []cluster.Scope) {
	const maxListings, maxObjects = 50, 5000
	if len(keys) > maxObjects {
		return nil
	}
	seen := map[cluster.Scope]bool{}
	for key := range keys {
		scope := all
		scope.Namespace = key.Namespace
		if len(keys) <= maxListings {
			scope.Name = key.Name
		}
		if !seen[scope] {
			seen[scope], scopes = true, append(scopes, scope)
		}
	}
	if len(scopes) > maxListings {
		return nil
	}
	return scopes
}

func (a *auditor) allTrackers() (all []*tracker) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, t := range a.trackers {
		all = append(all, t)
	}
	return all
}
