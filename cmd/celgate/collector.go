package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"
)

// By default a small heap would be collected many times a second under load, which costs throughput and delays
// the slowest requests. So it may grow by two seconds' garbage between collections, within these bounds.
const leastGarbage, mostGarbage = 20 << 20, 128 << 20

// paceCollector raises GOGC only while the heap is small, since a fixed high value would multiply a large one.
// It leaves a GOGC that was given alone.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	var recent [3]uint64 // what each of the last seconds allocated; the least counts, so that loading policies does not
	current, before := 100, uint64(0)
	for range time.Tick(time.Second) {
		metrics.Read(samples)
		live, allocated := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		recent, before = [3]uint64{recent[1], recent[2], allocated - before}, allocated
		garbage := min(max(2*slices.Min(recent[:]), leastGarbage), mostGarbage)
		if percent := 100 * int(max(garbage/max(live, 4<<20), 1)); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
