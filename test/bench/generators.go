package main

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/launch"
)

func generatorRows() []row {
	return []row{{"writes into 2,000 namespaces, at first | after a restart", countGeneratorWrites}}
}

const quotaGenerator = `
apiVersion: celgate.dev/v1alpha1
kind: GeneratingPolicy
metadata: {name: quota}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces]}]
    objectSelector: {matchLabels: {tenant: "true"}}
  generate:
    - object:
        expression: "Object{apiVersion: 'v1', kind: 'ResourceQuota', metadata: {'name': 'pods'}, spec: Object.spec{hard: {'pods': '100'}}}"`

var quotaWrites = regexp.MustCompile(`apiserver_request_total\{.*resource="resourcequotas".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)`)

// countGeneratorWrites reads kube-apiserver's own count. Counts do not vary, so they are taken once.
func countGeneratorWrites() comparison {
	const namespaces = 2000
	cluster := startCluster()
	defer cluster.Stop()
	core, create := cluster.CoreV1(), metav1.CreateOptions{}
	cluster.install(quotaGenerator)
	for i := range namespaces {
		expect.Must(core.Namespaces().Create(deadline, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("tenant-", i), Labels: map[string]string{"tenant": "true"}}}, create))
	}

	written := func() (n float64) {
		for _, found := range quotaWrites.FindAllSubmatch(cluster.metrics(), -1) {
			n += expect.Must(strconv.ParseFloat(string(found[1]), 64))
		}
		return n
	}
	// run waits until every namespace has its quota, and then for as long as writes go on.
	run := func() float64 {
		before, celgate := written(), expect.Must(launch.New(*binary, io.Discard))
		check(celgate.Start("--kubeconfig", cluster.Kubeconfig, "--url", celgate.URL()))
		defer func() { check(celgate.Stop()) }()
		for len(expect.Must(core.ResourceQuotas("").List(deadline, metav1.ListOptions{})).Items) < namespaces {
			time.Sleep(time.Second)
		}
		for last := -1.0; last != written(); time.Sleep(3 * time.Second) {
			last = written()
		}
		return written() - before
	}
	first := run()
	// Restoring this one shows that the restarted celgate is generating, and is left out of the count.
	check(core.ResourceQuotas("tenant-999").Delete(deadline, "pods", metav1.DeleteOptions{}))
	again := run() - 1
	return measured(first, again, "")
}
