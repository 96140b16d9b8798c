package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/oracle"
)

// A load is measured in a fresh process, so that it includes building the CEL environments and no cache is warm.
// celgate starts from YAML, validates it, and plans for Pods. The baseline starts from JSON and only compiles.
func loadRows() []row {
	measuring := func(column int, unit string) func() comparison {
		return func() comparison {
			sources := source(slices.DeleteFunc(forWorkload(mainLibrary()), func(o object) bool { return o["apiVersion"] != admissionregistrationv1.SchemeGroupVersion.String() }))
			set, review := expect.Must(json.Marshal(load(new(policies.Loader), sources).Set)), create(pod())
			return comparison{
				baseline: func() float64 { return inChild("baseline-load", set)[column] },
				celgate: func() float64 {
					return inChild("celgate-load", append(append(review, '\n'), sources[0].Data...))[column]
				},
				unit: unit,
			}
		}
	}
	return []row{{mainLibrary() + ", CPU", measuring(0, "ms")}, {mainLibrary() + ", retained heap", measuring(1, "MiB")}}
}

var children = map[string]func(){
	"empty-webhook": serveEmpty,
	"baseline-eval": baselineEval,
	"baseline-load": func() {
		measureLoad(func(input []byte) any {
			var loaded policies.Loaded
			check(json.Unmarshal(input, &loaded.Set))
			return expect.Must(oracle.New(&loaded, oracle.Options{}))
		})
	},
	"celgate-load": func() {
		measureLoad(func(input []byte) any {
			review, text, _ := bytes.Cut(input, []byte("\n"))
			loader := new(policies.Loader)
			w := newWebhook(load(loader, []policies.Source{{Name: "policies.yaml", Data: bytes.Clone(text)}}))
			w.answer(review)
			return []any{loader, w}
		})
	},
}

func measureLoad(load func(input []byte) any) {
	runtime.GOMAXPROCS(1)
	input := expect.Must(io.ReadAll(os.Stdin))
	heap, before := liveHeap(), cpu()
	loaded := load(input)
	fmt.Println(float64(cpu()-before)/float64(time.Millisecond), liveHeap()-heap)
	runtime.KeepAlive([]any{loaded, input})
}

func inChild(name string, input []byte) (figures [2]float64) {
	expect.Must(fmt.Sscan(string(finish(0, input, expect.Must(os.Executable()), "-child", name).output), &figures[0], &figures[1]))
	return figures
}

func scalingRows() []row {
	return []row{
		{"the built-in library on a Deployment | on its Pod", func() comparison {
			sources := source(forWorkload(builtIn))
			sources[0].Data = bytes.ReplaceAll(sources[0].Data, []byte(noPodTemplates), []byte(policies.PodTemplatesAnnotation))
			w, whole, alone := newWebhook(load(new(policies.Loader), sources)), create(deployment()), create(pod())
			if a, b := len(w.answer(whole).Failures), len(w.answer(alone).Failures); a != b {
				check(fmt.Errorf("the Deployment has %d failures, and its Pod %d", a, b))
			}
			return comparison{baseline: microseconds(1, func(int) { w.answer(whole) }), celgate: microseconds(1, func(int) { w.answer(alone) }), unit: "µs"}
		}},
		{"1,000 policies of which 50 match | those 50", func() comparison {
			review := create(pod())
			among := func(n int) func() float64 {
				w := newWebhook(load(new(policies.Loader), source(distinct(n))))
				return microseconds(1, func(int) { w.answer(review) })
			}
			return comparison{baseline: among(1000), celgate: among(50), unit: "µs"}
		}},
		{mainLibrary() + " with 1,000 exceptions | with none", func() comparison {
			review := create(pod())
			with := func(n int) func() float64 {
				w := newWebhook(load(new(policies.Loader), source(excepted(denying(), n))))
				if used := w.answer(review).Exceptions; (n > 0) != (used != nil) {
					check(fmt.Errorf("of %d exceptions, these were used: %v", n, used))
				}
				return microseconds(1, func(int) { w.answer(review) })
			}
			return comparison{baseline: with(1000), celgate: with(0), unit: "µs"}
		}},
		{"loading 1,000 policies | changing one, in the same file", func() comparison {
			sources, loader, serial := source(distinct(1000)), new(policies.Loader), 0
			// A different text for each full load, or its expressions would all be found compiled.
			edited := func(old string, times int) []policies.Source {
				serial++
				return []policies.Source{{Name: sources[0].Name, Data: bytes.Replace(sources[0].Data, []byte(old), fmt.Append(nil, serial, old), times)}}
			}
			review := create(pod())
			reload := func(loader *policies.Loader, sources []policies.Source) {
				newWebhook(load(loader, sources)).answer(review)
			}
			reload(loader, sources)
			return comparison{
				baseline: microseconds(1, func(int) { reload(new(policies.Loader), edited("example.test", -1)) }),
				celgate:  microseconds(1, func(int) { reload(loader, edited("retired-7.", 1)) }),
				unit:     "µs",
			}
		}},
		{"loading 1,000 bindings and params | changing one param", func() comparison {
			sources, review := source(tenants(1000)), create(pod())
			loaded := load(new(policies.Loader), sources)
			world := expect.Must(simulate.Files(loaded.Objects))
			w, params := &webhook{decide: engine.New(loaded.Set, world, engine.Settings{}).Validate}, expect.Must(world.Params.Params(*loaded.Policies[0].ParamKind, nil))
			return comparison{
				baseline: microseconds(1, func(int) { newWebhook(load(new(policies.Loader), sources)).answer(review) }),
				celgate:  microseconds(1, func(int) { params.Put(tenantParams(workloadNamespace, "other.example.test/")); w.answer(review) }),
				unit:     "µs",
			}
		}},
	}
}
