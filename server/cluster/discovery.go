package cluster

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
)

const (
	minDiscoveryInterval = 100 * time.Millisecond
	// maxDiscoveryInterval bounds how long a change that is not a CRD's, such as an upgrade, goes unseen.
	maxDiscoveryInterval = 30 * time.Second
	discoveryTimeout     = 10 * time.Second
)

// discoverer keeps the catalog current.
type discoverer struct {
	client  *discovery.DiscoveryClient
	changed func()

	current   atomic.Pointer[catalog]
	refreshes singleflight.Group
	unsettled chan struct{}
}

func newDiscoverer(client *discovery.DiscoveryClient, changed func()) *discoverer {
	d := &discoverer{client: client, changed: changed, unsettled: make(chan struct{}, 1)}
	d.current.Store(&catalog{})
	return d
}

// run refreshes at growing intervals after each sign of change, because discovery follows a CRD with some delay.
func (d *discoverer) run(ctx context.Context, log *zap.Logger) {
	for interval := maxDiscoveryInterval; ; interval = min(2*interval, maxDiscoveryInterval) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		case <-d.unsettled:
			interval = minDiscoveryInterval
			time.Sleep(interval) // One refresh serves a burst of changes.
		}
		if _, err := d.refresh(ctx); err != nil && ctx.Err() == nil {
			log.Warn("could not refresh discovery", zap.Error(err))
		}
	}
}

func (d *discoverer) expectChange() {
	select {
	case d.unsettled <- struct{}{}:
	default:
	}
}

// refresh reads discovery now. Callers at the same time share one read, which outlives any that gives up.
func (d *discoverer) refresh(ctx context.Context) (*catalog, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-d.refreshes.DoChan("", func() (any, error) { return nil, d.read(context.WithoutCancel(ctx)) }):
		return d.current.Load(), result.Err
	}
}

func (d *discoverer) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	groups, lists, failed, err := readDiscovery(ctx, d.client)
	if err != nil {
		return err
	}
	previous := d.current.Load()
	next := newCatalog(groups, lists, failed, previous)
	if next.version, err = readVersion(ctx, d.client); err != nil {
		return err
	}
	if !reflect.DeepEqual(next, previous) {
		d.current.Store(next)
		d.changed()
		d.expectChange() // A server that has just started may have listed only part of what it serves.
	}
	return nil
}

// readVersion needs no right of ours, since every user may read /version.
func readVersion(ctx context.Context, client *discovery.DiscoveryClient) (policies.Version, error) {
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return 0, fmt.Errorf("reading the cluster's version: %w", err)
	}
	return cel.NearestVersion(info.GitVersion), nil
}

// readDiscovery does not fail for the group versions that did not answer, but names them.
func readDiscovery(ctx context.Context, client *discovery.DiscoveryClient) ([]*metav1.APIGroup, []*metav1.APIResourceList, map[schema.GroupVersion]error, error) {
	groups, lists, err := client.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, nil, nil, fmt.Errorf("reading discovery: %w", err)
	}
	return groups, lists, failed, nil
}
