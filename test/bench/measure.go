package main

import (
	"runtime"
	"slices"
	"time"
)

// microseconds measures work on one core. It goes through all n inputs, again and again for a lap, and gives the mean.
func microseconds(n int, work func(i int)) func() float64 {
	return func() float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		runtime.GC()
		done, before := 0, cpu()
		for start := time.Now(); done == 0 || time.Since(start) < *lap; done += n {
			for i := range n {
				work(i)
			}
		}
		return float64(cpu()-before) / float64(time.Microsecond) / float64(done)
	}
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // pools take two
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func quantile(samples []float64, q float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(q*float64(len(samples)))]
}
