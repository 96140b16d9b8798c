package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// garbagePerCollection is how much a small heap may grow between collections. By default it would be collected
// many times a second under load, which costs throughput and delays the slowest requests.
const garbagePerCollection = 20 << 20

// paceCollector raises GOGC only while the heap is small, since a fixed high value would multiply a large one.
// It leaves a GOGC that was given alone.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 100
	for range time.Tick(time.Second) {
		metrics.Read(live)
		multiple := garbagePerCollection / max(live[0].Value.Uint64(), 4<<20)
		if percent := 100 * int(max(multiple, 1)); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
