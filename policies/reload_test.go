package policies_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/celgate/celgate/policies"
)

// manyPolicies share no expression, with each other or with those of another edition.
func manyPolicies(count, edition int) []string {
	documents := make([]string, count)
	for i := range documents {
		limit := fmt.Sprint(edition*count + i)
		documents[i] = edit(validatingPolicy, "name: p", fmt.Sprint("name: p", i), "< 5", "< "+limit) +
			"  - expression: object.spec.template.spec.containers.all(c, c.ports.all(p, p.containerPort != " + limit + "))\n"
	}
	return documents
}

var layouts = map[string]func(documents []string) []policies.Source{
	"one file":  func(documents []string) []policies.Source { return file(strings.Join(documents, "---\n")) },
	"ConfigMap": func(documents []string) []policies.Source { return file(inConfigMap(strings.Join(documents, "---\n"))) },
	"List":      func(documents []string) []policies.Source { return file(asList(documents...)) },
	"many files": func(documents []string) (sources []policies.Source) {
		for i, document := range documents {
			sources = append(sources, policies.Source{Name: fmt.Sprint(i), Data: []byte(document)})
		}
		return sources
	},
}

func TestReloadKeepsUnchangedPolicies(t *testing.T) {
	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			var loader policies.Loader
			documents := manyPolicies(3, 0)
			before := loader.Load(layout(documents)).Policies
			loader.Load(layout(documents)) // This reuses all at once, and must still remember the parts.
			documents[0] += "    message: changed\n"
			after := loader.Load(layout(documents)).Policies
			if after[0].Validations[1].Message != "changed" || after[1].Policy != before[1].Policy || after[2].Policy != before[2].Policy {
				t.Errorf("got %v after %v, want only the first replaced", after, before)
			}
		})
	}
}

func TestReloadMovesFindings(t *testing.T) {
	var loader policies.Loader
	broken := binding + "  typo: 1\n"
	expectFindings(t, loader.Load(file(broken)).Findings, `7:3: error: spec.typo: unknown field "typo"`)
	expectFindings(t, loader.Load(file(namespace+"---\n"+broken)).Findings, `11:3: error: spec.typo: unknown field "typo"`)
}

func TestReloadDoesLittleWork(t *testing.T) {
	for _, name := range []string{"one file", "ConfigMap", "many files"} {
		var loader policies.Loader
		documents := manyPolicies(200, 0)
		sources := layouts[name](documents)
		first := allocations(func() { loader.Load(sources) })
		documents[7] += "    message: changed\n"
		sources = layouts[name](documents)
		if second := allocations(func() { loader.Load(sources) }); second > first/20 {
			t.Errorf("%s: %d allocations for one change, %d for everything", name, second, first)
		}
	}
}

func allocations(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.Mallocs - before.Mallocs
}

func TestLoaderForgetsEarlierLoads(t *testing.T) {
	var loader policies.Loader
	dropped := weak.Make(loader.Load(file(inConfigMap(validatingPolicy))).Policies[0])
	loader.Load(file(binding))
	runtime.GC()
	if dropped.Value() != nil {
		t.Error("the Loader still holds a policy that is gone")
	}
	runtime.KeepAlive(&loader)
}

func BenchmarkLoad(b *testing.B) {
	edition := 0
	for name, layout := range layouts {
		b.Run(name+"/1000 new", func(b *testing.B) {
			for b.Loop() {
				edition++
				new(policies.Loader).Load(layout(manyPolicies(1000, edition)))
			}
		})
		b.Run(name+"/1 of 1000 changed", func(b *testing.B) {
			var loader policies.Loader
			documents := manyPolicies(1000, 0)
			loader.Load(layout(documents))
			for b.Loop() {
				b.StopTimer()
				edition++
				documents[0] = manyPolicies(1, -edition)[0]
				sources := layout(documents)
				b.StartTimer()
				loader.Load(sources)
			}
		})
	}
}
