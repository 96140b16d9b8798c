package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/celgate/celgate/test/internal/launch"
)

// A replica's share of the connections, and so of the goroutines and buffers, varies by about this much.
const (
	heapSlack      = 3 << 20
	goroutineSlack = 3 * senders
)

// usage follows the memory and the goroutines of replicas that keep running.
type usage struct {
	stop     chan struct{}
	watchers errgroup.Group
}

func watchUsage(ctx context.Context, replicas []*replica) *usage {
	u := &usage{stop: make(chan struct{})}
	for _, replica := range replicas {
		u.watchers.Go(func() error { return u.watch(ctx, replica.Celgate) })
	}
	return u
}

func (u *usage) judge() error {
	close(u.stop)
	return u.watchers.Wait()
}

func (u *usage) watch(ctx context.Context, replica *launch.Celgate) error {
	var heap, goroutines []float64
	for {
		values, err := gauges(ctx, replica, "go_memstats_next_gc_bytes", "go_gc_gogc_percent", "go_goroutines")
		if err != nil {
			return err
		}
		// The collector sets its goal from what was live, so this leaves garbage out.
		heap, goroutines = append(heap, values[0]/(1+values[1]/100)), append(goroutines, values[2])
		select {
		case <-u.stop:
			return errors.Join(flat(replica.Address+" live heap bytes", heap, heapSlack), flat(replica.Address+" goroutines", goroutines, goroutineSlack))
		case <-time.After(500 * time.Millisecond):
		}
	}
}

// flat compares the last quarter of the samples with the second, since the first is a replica's warming up.
func flat(what string, samples []float64, slack float64) error {
	quarter := len(samples) / 4
	if quarter == 0 {
		return fmt.Errorf("%s: too few samples", what)
	}
	early, late := median(samples[quarter:2*quarter]), median(samples[len(samples)-quarter:])
	log.Printf("%s: %.0f early, %.0f late", what, early, late)
	if late > early+slack {
		return fmt.Errorf("%s grew from %.0f to %.0f", what, early, late)
	}
	return nil
}

func median(samples []float64) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}
