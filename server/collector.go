package server

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"
)

// By default a small heap would be collected many times a second under load, which costs throughput and delays
// the slowest requests. So it may grow by two seconds' garbage between collections, within these bounds.
const leastGarbage, mostGarbage = 12 << 20, 128 << 20

// garbagePerRequest is far more than an ordinary request leaves. Any more is from background work, which can wait for the collector.
const garbagePerRequest = 64 << 10

// paceCollector raises GOGC only while the heap is small, since a fixed high value would multiply a large one.
// So it looks again after each collection. It leaves a GOGC that was given alone.
func paceCollector(ctx context.Context, served *atomic.Int64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	var recent [3]uint64 // Requests allocated this much in each of the last seconds. The least counts.
	current, before, wasBusy := 100, uint64(0), false
	for ticks, collected := time.Tick(time.Second), nextCollection(); ; {
		select {
		case <-ctx.Done():
			return
		case <-collected:
			collected = nextCollection()
			metrics.Read(samples)
		case <-ticks:
			metrics.Read(samples)
			allocated := samples[1].Value.Uint64() - before
			byRequests := min(allocated, uint64(served.Swap(0))*garbagePerRequest)
			recent, before = [3]uint64{recent[1], recent[2], byRequests}, before+allocated
			// Compiling policies swells the heap for a moment, and Go gives such memory back only slowly.
			busy := allocated-byRequests > max(leastGarbage, samples[0].Value.Uint64())
			if wasBusy && !busy {
				debug.FreeOSMemory()
			}
			wasBusy = busy
		}
		garbage := min(max(2*slices.Min(recent[:]), leastGarbage), mostGarbage)
		if percent := 100 * int(max(garbage/max(samples[0].Value.Uint64(), 4<<20), 1)); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}

func nextCollection() <-chan struct{} {
	collected := make(chan struct{})
	runtime.AddCleanup(new(*int), func(c chan struct{}) { close(c) }, collected)
	return collected
}
