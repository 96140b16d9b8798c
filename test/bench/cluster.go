package main

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

const home = "celgate-system"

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

// postAll stores many objects. It calls next in turn, and encodes each object at once.
func (c controlPlane) postAll(n int, next func(i int) (path string, o any)) {
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range n {
		path, o := next(i)
		body := expect.Must(json.Marshal(o))
		writers.Go(func() error { return c.post(path, body) })
	}
	check(writers.Wait())
}

// install stores policies for a celgate that has yet to start.
func (c controlPlane) install(documents string) {
	check(c.post("/api/v1/namespaces", expect.Must(json.Marshal(namespace(home)))))
	check(c.post("/api/v1/namespaces/"+home+"/configmaps", expect.Must(json.Marshal(object{
		"metadata": object{"name": "bench", "labels": object{policies.Label: "true"}}, "data": object{"policies.yaml": documents},
	}))))
}

func (c controlPlane) startCelgate(flags ...string) *launch.Celgate {
	celgate := expect.Must(launch.New(*binary, io.Discard))
	check(celgate.Start(append(flags, "--kubeconfig", c.Kubeconfig, "--url", celgate.URL())...))
	check(celgate.Await(deadline, "/readyz"))
	return celgate
}

// stopCelgate also removes its validating entries, which would refuse writes from now on.
func (c controlPlane) stopCelgate(celgate *launch.Celgate) {
	check(celgate.Stop())
	check(c.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(deadline, "celgate", metav1.DeleteOptions{}))
	time.Sleep(time.Second)
}
