package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"

	"k8s.io/client-go/kubernetes"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
)

// controlPlane is a real kube-apiserver, and a client for it.
type controlPlane struct {
	*lab.Cluster
	*kubernetes.Clientset
}

func startCluster() controlPlane {
	cluster := expect.Must(lab.Start(deadline, lab.Options{}))
	return controlPlane{cluster, expect.Must(kubernetes.NewForConfig(cluster.Config))}
}

func (c controlPlane) post(path string, body []byte, dryRun ...string) error {
	request := c.RESTClient().Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body)
	for _, value := range dryRun {
		request.Param("dryRun", value)
	}
	return request.Do(deadline).Error()
}

func (c controlPlane) metrics() []byte {
	return expect.Must(c.RESTClient().Get().AbsPath("/metrics").DoRaw(deadline))
}

// compareInCluster has a real kube-apiserver call the two servers in turn, and reads its own timing of the calls.
func compareInCluster() comparison {
	s, cluster := startServers(satisfied()), startCluster()
	post := func(path string, o object, dryRun ...string) {
		check(cluster.post(path, expect.Must(json.Marshal(o)), dryRun...))
	}
	var webhooks []object
	for name, address := range map[string]string{"celgate": s.celgate.Address, "empty": s.emptyAddress} {
		webhooks = append(webhooks, object{
			"name": name + ".bench.test", "sideEffects": "None", "admissionReviewVersions": []string{"v1"},
			"clientConfig": object{"url": "https://" + address + "/validate", "caBundle": s.authority},
			"rules":        creating("pods")["resourceRules"], "objectSelector": object{"matchLabels": object{"webhook": name}},
		})
	}
	post("/api/v1/namespaces", object{"metadata": object{"name": workloadNamespace}})
	post("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", object{"metadata": object{"name": "bench"}, "webhooks": webhooks})
	// Both heaps reach their steady size, while kube-apiserver comes to see the configuration.
	s.throughput(s.celgate.Address)
	s.throughput(s.emptyAddress)

	p := pod()
	spent := func(name string) (seconds, calls float64) {
		metrics := cluster.metrics()
		read := func(series string) float64 {
			found := regexp.MustCompile(fmt.Sprintf(`webhook_admission_duration_seconds_%s\{name="%s.bench.test".*\} (\S+)`, series, name)).FindSubmatch(metrics)
			return expect.Must(strconv.ParseFloat(string(found[1]), 64))
		}
		return read("sum"), read("count")
	}
	// The two take turns request by request, so both meet the same pauses of kube-apiserver's.
	send := func(n int) {
		for i := range 2 * n {
			p["metadata"].(object)["labels"].(object)["webhook"] = []string{"celgate", "empty"}[i%2]
			post("/api/v1/namespaces/"+workloadNamespace+"/pods", p, "All")
		}
	}
	since := func(name string) func() float64 {
		secondsBefore, callsBefore := spent(name)
		return func() float64 {
			seconds, calls := spent(name)
			return 1e6 * (seconds - secondsBefore) / (calls - callsBefore)
		}
	}
	var empty func() float64
	round := func() float64 {
		send(20)
		celgate := since("celgate")
		empty = since("empty")
		send(400)
		return celgate()
	}
	return comparison{baseline: round, celgate: func() float64 { return empty() }, unit: "µs", close: func() { cluster.Stop(); s.stop() }}
}
