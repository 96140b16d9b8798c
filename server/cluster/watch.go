package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// The wait before another attempt stays far below client-go's half minute, so that a new right is soon put to use.
	firstRetry, lastRetry = 200 * time.Millisecond, 3 * time.Second
	// refusedRetry is added up over all refused watches, which bounds the rate at which they ask again.
	refusedRetry = 20 * time.Millisecond
	// maxListings is how many listings run at once. A slow one gives up its turn after listingTurn.
	maxListings, listingTurn = 16, time.Second
)

// Cache runs all of a process's watches. It keeps no object itself: each handler keeps what it needs.
type Cache struct {
	Clients
	turns   chan struct{}
	refused atomic.Int64
}

// NewCache starts no watch yet.
func NewCache(clients Clients) *Cache {
	return &Cache{Clients: clients, turns: make(chan struct{}, maxListings)}
}

// Handler is told of a scope's objects, one call at a time. It hears of no version twice.
type Handler struct {
	Put    func(Object) error
	Delete func(Key)
	// Flush, if given, follows each change, and a listing's changes as a whole.
	Flush func()
	// StateChanged, if given, must not block.
	StateChanged func()
}

// State is how a watch is doing.
type State struct {
	// Synced says that a whole listing has been delivered.
	Synced bool
	// Err is why the watch is not current. It is nil while it is, and before the first attempt has ended.
	Err error
	// Since is when the watch started, recovered or began to fail.
	Since time.Time
}

// Refused tells an answer that will not change by itself from an outage.
func (s State) Refused() bool {
	return apierrors.IsForbidden(s.Err) || apierrors.IsNotFound(s.Err) || apierrors.IsMethodNotSupported(s.Err)
}

// Watch follows one scope.
type Watch struct {
	Scope Scope
	Stop  context.CancelFunc

	cache    *Cache
	handler  Handler
	state    atomic.Pointer[State]
	versions map[Key]string
}

// Watch follows a scope until the context ends or the watch is stopped.
func (c *Cache) Watch(ctx context.Context, s Scope, handler Handler) *Watch {
	ctx, stop := context.WithCancel(ctx)
	w := &Watch{Scope: s, Stop: stop, cache: c, handler: handler, versions: map[Key]string{}}
	w.state.Store(&State{Since: time.Now()})
	go w.run(ctx)
	return w
}

// State may be called from any goroutine.
func (w *Watch) State() State { return *w.state.Load() }

// Fault says why the watch has not been current for some time, or is nil.
func (w *Watch) Fault(grace time.Duration) error {
	switch state := w.State(); {
	case state.Err == nil || (state.Synced && time.Since(state.Since) < grace):
		return nil
	case apierrors.IsForbidden(state.Err):
		return fmt.Errorf("cannot watch %s: celgate needs %s", w.Scope, w.Scope.Right())
	default:
		return fmt.Errorf("cannot watch %s: %w", w.Scope, state.Err)
	}
}

func (w *Watch) setState(synced bool, err error) {
	old := w.State()
	now := State{old.Synced || synced, err, old.Since}
	changed := now.Synced != old.Synced || (now.Err == nil) != (old.Err == nil) || now.Refused() != old.Refused()
	if changed {
		now.Since = time.Now()
	}
	w.state.Store(&now)
	if changed && w.handler.StateChanged != nil {
		w.handler.StateChanged()
	}
}

func (w *Watch) run(ctx context.Context) {
	for retry := firstRetry; ; retry = min(2*retry, lastRetry) {
		started := time.Now()
		version, err := w.list(ctx)
		for err == nil {
			w.setState(true, nil)
			version, err = w.follow(ctx, version)
		}
		if ctx.Err() != nil {
			return
		}
		if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) { // Those only call for a new listing.
			w.setState(false, err)
		}
		if time.Since(started) > lastRetry {
			retry = firstRetry
		}
		w.pause(ctx, retry)
	}
}

func (w *Watch) pause(ctx context.Context, duration time.Duration) {
	if w.State().Refused() {
		duration = max(duration, time.Duration(w.cache.refused.Add(1))*refusedRetry)
		defer w.cache.refused.Add(-1)
	}
	select {
	case <-ctx.Done():
	case <-time.After(wait.Jitter(duration, 0.3)):
	}
}

func (w *Watch) list(ctx context.Context) (string, error) {
	select {
	case w.cache.turns <- struct{}{}:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	endTurn := sync.OnceFunc(func() { <-w.cache.turns })
	defer time.AfterFunc(listingTurn, endTurn).Stop()
	defer endTurn()

	present := make(map[Key]bool, len(w.versions))
	version, err := w.cache.List(ctx, w.Scope, func(object Object) error {
		present[object.Key] = true
		return w.put(object)
	})
	if err != nil {
		return "", err
	}
	for key := range w.versions {
		if !present[key] {
			w.delete(key)
		}
	}
	w.flush()
	return version, nil
}

// follow delivers changes until the server ends the watch, and returns the version to go on from.
func (w *Watch) follow(ctx context.Context, version string) (string, error) {
	seconds := 300 + rand.IntN(300) // The range is client-go's, and spreads the renewals.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second+time.Minute)
	defer cancel()
	started := time.Now()
	body, err := w.cache.request(w.Scope, "PartialObjectMetadata").Param("watch", "true").Param("resourceVersion", version).
		Param("allowWatchBookmarks", "true").Param("timeoutSeconds", strconv.Itoa(seconds)).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer body.Close()
	for decoder := newDecoder(body); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object jsontext.Value  `json:"object"`
		}
		switch err := json.UnmarshalDecode(decoder, &event); {
		case errors.Is(err, io.EOF) && time.Since(started) > time.Second: // One that ends at once must not be renewed at once.
			return version, nil
		case err != nil:
			return "", err
		}
		object := newObject(event.Object)
		if err := w.deliver(event.Type, object); err != nil {
			return "", err
		}
		version = object.ResourceVersion
	}
}

func (w *Watch) deliver(event watch.EventType, object Object) error {
	switch event {
	case watch.Error:
		var status apierrors.StatusError
		return errors.Join(object.Decode(&status.ErrStatus), &status)
	case watch.Added, watch.Modified:
		defer w.flush()
		return w.put(object)
	case watch.Deleted:
		w.delete(object.Key)
		w.flush()
	}
	return nil
}

func (w *Watch) put(object Object) error {
	if known, found := w.versions[object.Key]; found && known == object.ResourceVersion && known != "" {
		return nil
	}
	if err := w.handler.Put(object); err != nil {
		return fmt.Errorf("reading %s: %w", object.Key, err)
	}
	w.versions[object.Key] = object.ResourceVersion
	return nil
}

func (w *Watch) delete(key Key) {
	delete(w.versions, key)
	w.handler.Delete(key)
}

func (w *Watch) flush() {
	if w.handler.Flush != nil {
		w.handler.Flush()
	}
}
