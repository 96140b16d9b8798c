package engine

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
)

// A watch lags behind the writes that celgate admits, so the second of two Ingresses with one host could miss the first.
// A lookup therefore waits for each earlier write that could change its answer, until that is denied or its event arrives.
// It never reads such a write, which may still fail.

const (
	// writeTimeout is how long after its admission a write is expected. One that fails later on gives no sign.
	writeTimeout = 2 * time.Second
	// maxWait bounds all the waiting of one lookup.
	maxWait = 3 * time.Second
)

// expectedWrite is a request that may change a set.
type expectedWrite struct {
	set             *LookupSet
	turn            turn
	namespace, name string
	// before is nil for a creation, and after for a deletion.
	before, after *storedObject
	// otherVersion is set when the request is in another API version than the set, so that its fields tell nothing.
	otherVersion         bool
	uid, resourceVersion string
	done                 chan struct{}
}

// turn orders the requests that write to looked-up resources. One waits only for earlier ones, so no two wait for each other.
type turn uint64

var lastTurn atomic.Uint64

type turnKey struct{}

// expectWrites notes a request before it is decided, so that one which comes meanwhile waits for it too.
// The caller must pass on the context, and report the verdict.
func (e *Engine) expectWrites(ctx context.Context, request *Request) (_ context.Context, decided func(allowed bool)) {
	sets := e.watchedSets[request.Resource.GroupResource()]
	if len(sets) == 0 || request.DryRun || request.derived || request.Stored || request.SubResource != "" && request.SubResource != "status" {
		return ctx, func(bool) {}
	}
	current, old := request.objects()
	after, before := asJSON(current), asJSON(old)
	var writes []*expectedWrite
	for _, s := range sets {
		if w := s.newWrite(request, before, after); w != nil {
			writes = append(writes, w)
		}
	}
	own := turn(lastTurn.Add(1))
	for _, w := range writes {
		w.turn = own
		w.set.mutex.Lock()
		w.set.writes = append(w.set.writes, w)
		w.set.mutex.Unlock()
	}
	return context.WithValue(ctx, turnKey{}, own), func(allowed bool) {
		for _, w := range writes {
			if allowed {
				time.AfterFunc(writeTimeout, w.abandon)
			} else {
				w.abandon()
			}
		}
	}
}

func asJSON(object *values.Map) gjson.Result {
	if object == nil {
		return gjson.Result{}
	}
	text, _ := json.Marshal(object.Value()) // It came from JSON.
	return gjson.ParseBytes(text)
}

// newWrite is nil for a write that no lookup in the set could notice.
func (s *LookupSet) newWrite(request *Request, before, after gjson.Result) *expectedWrite {
	w := &expectedWrite{set: s, otherVersion: request.Resource != s.lookup.Resource, done: make(chan struct{})}
	if after.Exists() {
		w.after, w.uid = s.cutDown(after), after.Get("metadata.uid").Str
		w.name = w.after.name
	}
	if before.Exists() {
		w.before, w.resourceVersion = s.cutDown(before), before.Get("metadata.resourceVersion").Str
		w.name = w.before.name
	}
	if s.namespaced {
		w.namespace = request.Namespace
	}
	if !s.lookup.Includes(s.lookup.Resource, w.namespace, w.name) || w.before.isLike(w.after) && !w.otherVersion {
		return nil
	}
	return w
}

// isDoneIn reports whether the metadata of a stored version shows the write, or a later one.
func (w *expectedWrite) isDoneIn(metadata gjson.Result) bool {
	if w.before == nil {
		return metadata.Get("uid").Str == w.uid
	}
	order, err := resourceversion.CompareResourceVersion(metadata.Get("resourceVersion").Str, w.resourceVersion)
	return err != nil || order > 0
}

func (w *expectedWrite) abandon() {
	w.set.mutex.Lock()
	defer w.set.mutex.Unlock()
	w.set.settleWrites(w.namespace, w.name, func(other *expectedWrite) bool { return other == w })
}

// settleWrites ends the wait for some writes of one object. The caller must hold the mutex.
func (s *LookupSet) settleWrites(namespace, name string, settled func(*expectedWrite) bool) {
	s.writes = slices.DeleteFunc(s.writes, func(w *expectedWrite) bool {
		if w.namespace != namespace || w.name != name || !settled(w) {
			return false
		}
		close(w.done)
		return true
	})
}

func (w *expectedWrite) mayChange(q cel.Query) bool {
	if q.Method != cel.Where {
		return (q.Namespace == "" || q.Namespace == w.namespace) && (q.Name == "" || q.Name == w.name)
	}
	key := w.set.keyOf(q)
	return w.otherVersion || w.before != nil && slices.Contains(w.before.keys, key) || w.after != nil && slices.Contains(w.after.keys, key)
}

// awaitWrites does not wait for a write to the request's own object. kube-apiserver orders those,
// and asks again about an update that lost a race.
func (s *LookupSet) awaitWrites(ctx context.Context, q cel.Query, request *Request) {
	var awaited []*expectedWrite
	s.mutex.Lock()
	for _, w := range s.writes {
		own, hasTurn := ctx.Value(turnKey{}).(turn)
		sameObject := request.Name == w.name && (!s.namespaced || request.Namespace == w.namespace) && request.Resource.GroupResource() == s.lookup.Resource.GroupResource()
		if (!hasTurn || w.turn < own) && !sameObject && w.mayChange(q) {
			awaited = append(awaited, w)
		}
	}
	s.mutex.Unlock()
	if awaited == nil {
		return
	}
	patience := maxWait
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, w := range awaited {
		select {
		case <-w.done:
		case <-ctx.Done():
		}
	}
}
