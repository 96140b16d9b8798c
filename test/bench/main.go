// Command bench measures celgate beside k8s.io/apiserver's own dispatchers, in one run. docs/reference/performance.md reads its output.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/celgate/celgate/test/internal/expect"
)

var (
	libraries    = flag.String("libraries", "../shared/conformance/suites", "a folder with a folder of policies for each further library; it need not exist")
	workloadPath = flag.String("workload", "test/bench/workload.yaml", "the Deployment to send, and to make Pods from")
	binary       = flag.String("celgate", "bin/celgate", "the binary to measure over HTTPS")
	only         = flag.String("only", "", "run only the rows that match this regular expression")
	profile      = flag.String("profile", "", "write a CPU profile of celgate's side to this file, in place of comparing")
	lap          = flag.Duration("lap", 200*time.Millisecond, "how long each side runs in one round")
	child        = flag.String("child", "", "internal: the measurement that this process makes for its parent")
)

// row compares two ways of doing the same work. It is built only if it is going to run.
type row struct {
	name  string
	build func() comparison
}

type comparison struct {
	baseline, celgate func() float64 // Each measures one round.
	unit              string
	close             func()
}

func main() {
	flag.Parse()
	if *child != "" {
		children[*child]()
		return
	}
	wanted := regexp.MustCompile(*only)
	fmt.Printf("%s, %s/%s, %d cores. Each figure is the median of %d rounds in which the two sides take turns.\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), rounds)
	for _, section := range []struct {
		title, baseline, celgate string
		rows                     []row
	}{
		{"CPU per request", "v0.37", "celgate", requestRows()},
		{"Pod Security Standards", "Go", "celgate", podSecurityRows()},
		{"Loading", "v0.37", "celgate", loadRows()},
		{"Over HTTPS, " + mainLibrary() + " policies and the Pod", "first", "second", serverRows()},
		{"celgate against itself", "first", "second", append(scalingRows(), reloadRows()...)},
		{"celcheck, as a whole process", "first", "celcheck", append(celcheckRows(), authoringRows()...)},
		{"Audit", "first", "second", auditRows()},
		{"Lookups", "first", "second", lookupRows()},
		{"Generators", "first", "second", generatorRows()},
	} {
		fmt.Printf("\n%-66s %13s %13s %8s\n", section.title, section.baseline, section.celgate, "ratio")
		for _, r := range section.rows {
			if wanted.MatchString(r.name) {
				r.run()
			}
		}
	}
}

const rounds = 5

func (r row) run() {
	c := r.build()
	if c.close != nil {
		defer c.close()
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(expect.Must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
		c.baseline = func() float64 { return 0 }
	}
	var baseline, celgate []float64
	for range rounds {
		baseline, celgate = append(baseline, c.baseline()), append(celgate, c.celgate())
	}
	a, b := quantile(baseline, 0.5), quantile(celgate, 0.5)
	fmt.Printf("%-66s %9.1f %-3s %9.1f %-3s %8.2f\n", r.name, a, c.unit, b, c.unit, a/b)
}

func check(err error) {
	if err != nil {
		panic(err) // Unlike an exit, this stops the servers that were started.
	}
}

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
	runtime.GC() // It takes two collections to empty a sync.Pool.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func quantile(samples []float64, q float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(q*float64(len(samples)))]
}

// measured is for figures that are taken once.
func measured(first, second float64, unit string) comparison {
	return comparison{baseline: func() float64 { return first }, celgate: func() float64 { return second }, unit: unit}
}
