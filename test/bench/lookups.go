package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	builtin "github.com/celgate/celgate/policies/library"
	"github.com/celgate/celgate/test/internal/expect"
)

func lookupRows() []row {
	rows := []row{{"unique hosts among 50,000 Ingresses | among 50", compareLookups}}
	if runtime.GOOS == "linux" { // It reads /proc.
		rows = append(rows, row{"celgate's peak memory with 50,000 Ingresses | with 50", compareLookupMemory})
	}
	return rows
}

func uniqueHosts() string {
	return expect.Must(builtin.Render(expect.Must(builtin.Select("unique-ingress-hosts")), builtin.Site{})).Policies
}

// ingress is about as large as one that helm has installed.
func ingress(i int) object {
	name := fmt.Sprint("site-", i)
	host, backend := name+".example.test", object{"service": object{"name": name, "port": object{"number": 80}}}
	return object{
		"apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
		"metadata": object{"name": name, "namespace": "default", "labels": object{"app": name}, "annotations": object{"example.test/notes": strings.Repeat("n", 500)}},
		"spec": object{
			"tls":   []any{object{"hosts": []any{host}, "secretName": name}},
			"rules": []any{object{"host": host, "http": object{"paths": []any{object{"path": "/", "pathType": "Prefix", "backend": backend}}}}},
		},
	}
}

// ingresses is a cluster with that many.
type ingresses int

func (n ingresses) Lookup(l cel.Lookup) (*engine.LookupSet, error) {
	set := engine.NewLookupSet(l, true, false)
	for i := range int(n) {
		set.Put(expect.Must(json.Marshal(ingress(i))))
	}
	return set, nil
}

// compareLookups asks for hosts all over the index, of which every second one is taken.
func compareLookups() comparison {
	among := func(n int) func() float64 {
		world := expect.Must(simulate.Files(nil))
		world.Lookups = ingresses(n)
		w := &webhook{decide: engine.New(load(new(policies.Loader), []policies.Source{{Data: []byte(uniqueHosts())}}).Set, world, engine.Settings{}).Validate}
		reviews := make([][]byte, 2000)
		for i := range reviews {
			o := ingress(i*7919%n + i%2*n)
			o["metadata"].(object)["name"] = "new"
			reviews[i] = create(o)
			if w.answer(reviews[i]).Allowed != (i%2 == 1) {
				panic("a wrong verdict on a host")
			}
		}
		return microseconds(len(reviews), func(i int) { w.answer(reviews[i]) })
	}
	return comparison{baseline: among(50_000), celgate: among(50), unit: "µs"}
}

// compareLookupMemory runs celgate on a real cluster.
func compareLookupMemory() comparison {
	cluster := startCluster()
	defer cluster.Stop()
	cluster.install(uniqueHosts())
	stored := 0
	peakAmong := func(n int) float64 {
		cluster.postAll(n-stored, func(i int) (string, any) {
			return "/apis/networking.k8s.io/v1/namespaces/default/ingresses", ingress(stored + i)
		})
		stored = n
		celgate := cluster.startCelgate()
		defer cluster.stopCelgate(celgate)
		return peakOf(celgate.PID())
	}
	few := peakAmong(50)
	return measured(peakAmong(50_000), few, "MiB")
}
