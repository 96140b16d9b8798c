package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"
)

// By default a small heap would be collected many times a second under load, which costs throughput and delays
// the slowest requests. So it may grow by two seconds' garbage between collections, within these bounds.
const leastGarbage, mostGarbage = 20 << 20, 128 << 20

// garbagePerRequest is far more than an ordinary request leaves.
const garbagePerRequest = 64 << 10

// paceCollector raises GOGC only while the heap is small, since a fixed high value would multiply a large one.
// It does so only under a load of requests: background work can wait for the collector. It leaves a GOGC that was given alone.
func paceCollector(ctx context.Context, served *atomic.Int64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	var recent [3]uint64 // what each of the last seconds allocated; the least counts, so that loading policies does not
	current, before := 100, uint64(0)
	for ticks := time.Tick(time.Second); ctx.Err() == nil; <-ticks {
		metrics.Read(samples)
		live, allocated := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		recent, before = [3]uint64{recent[1], recent[2], min(allocated-before, uint64(served.Swap(0))*garbagePerRequest)}, allocated
		garbage := min(max(2*slices.Min(recent[:]), leastGarbage), mostGarbage)
		if percent := 100 * int(max(garbage/max(live, 4<<20), 1)); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
