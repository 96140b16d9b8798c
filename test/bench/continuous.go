package main

import (
	"bytes"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/test/internal/chart"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

var auditedPods = flag.Int("pods", 100_000, "how many Pods the continuous audit judges")

// continuousFigures come from one run, since storing the Pods takes minutes.
type continuousFigures struct {
	auditSeconds, listingSeconds, peak, idlePeak, busyMedian, idleMedian float64
}

func continuousRows() []row {
	f := sync.OnceValue(measureContinuousAudit)
	return []row{
		{"continuous audit, CPU | only listing and decoding the Pods", func() comparison { return measured(f().auditSeconds, f().listingSeconds, "s") }},
		{"continuous audit, peak memory | with no audit", func() comparison { return measured(f().peak, f().idlePeak, "MiB") }},
		{"continuous audit, median of a review meanwhile | when idle", func() comparison { return measured(f().busyMedian, f().idleMedian, "µs") }},
	}
}

// measureContinuousAudit takes the hardest case: no Pod has an owner, so each is reported by itself, and each fails some policies.
func measureContinuousAudit() (f continuousFigures) {
	const namespaces = 500
	c := startCluster()
	defer c.Stop()
	for _, definition := range lab.ReportDefinitions(audit.OpenReports) {
		check(c.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", []byte(definition)))
	}
	c.postAll(namespaces, func(i int) (string, any) { return "/api/v1/namespaces", namespace(fmt.Sprint("team-", i)) })
	p := pod()
	c.postAll(*auditedPods, func(i int) (string, any) {
		in, metadata := fmt.Sprint("team-", i%namespaces), p["metadata"].(object)
		p["metadata"] = object{"name": fmt.Sprint("app-", i), "namespace": in, "labels": metadata["labels"], "annotations": metadata["annotations"]}
		return "/api/v1/namespaces/" + in + "/pods", p
	})
	c.installLibrary(mainLibrary())

	before := cpu()
	expect.Must(expect.Must(cluster.NewClients(c.Config)).List(deadline, cluster.Scope{Resource: corev1.SchemeGroupVersion.WithResource("pods")}, func(o cluster.Object) error {
		_, err := o.Content()
		return err
	}))
	f.listingSeconds = (cpu() - before).Seconds()

	idle := c.startCelgate()
	starting := cpuOf(idle.PID())
	f.idlePeak = peakOf(idle.PID())
	c.stopCelgate(idle)

	auditing := c.startCelgate("--audit")
	for !hasAudited(auditing) {
		time.Sleep(5 * time.Second) // Each scrape counts toward celgate's time.
	}
	for last := -1.0; last != metric(auditing, "celgate_report_writes_total"); time.Sleep(4 * time.Second) {
		last = metric(auditing, "celgate_report_writes_total")
	}
	if metric(auditing, "celgate_violations") < float64(*auditedPods) || metric(auditing, "celgate_report_writes_total") < namespaces {
		panic("the audit has not reported the Pods")
	}
	f.auditSeconds, f.peak = cpuOf(auditing.PID())-starting, peakOf(auditing.PID())
	f.idleMedian = medianReview(auditing)
	c.stopCelgate(auditing)

	auditing = c.startCelgate("--audit")
	defer c.stopCelgate(auditing)
	for metric(auditing, "celgate_audit_judged_total") < 500 {
		time.Sleep(100 * time.Millisecond)
	}
	f.busyMedian = medianReview(auditing)
	if hasAudited(auditing) {
		panic("the audit ended before the reviews did: give more -pods")
	}
	return f
}

func hasAudited(celgate *launch.Celgate) bool { return metric(celgate, "celgate_audit_current") == 1 }

// metric adds up all series of a gauge or a counter.
func metric(celgate *launch.Celgate, name string) (sum float64) {
	for _, series := range expect.Must(chart.Metrics(deadline, celgate))[name].GetMetric() {
		sum += series.GetGauge().GetValue() + series.GetCounter().GetValue()
	}
	return sum
}

// medianReview sends the Pod about 200 times a second over one connection.
func medianReview(celgate *launch.Celgate) float64 {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}} //nolint:gosec // it is this benchmark's own process
	p := pod()
	p["metadata"].(object)["namespace"] = "team-0"
	review := create(p)
	var waits []float64
	for range min(*auditedPods/50, 1500) {
		start := time.Now()
		answer := expect.Must(client.Post(celgate.URL()+"/validate", "application/json", bytes.NewReader(review))) //nolint:bodyclose // it is closed below
		expect.Must(io.Copy(io.Discard, answer.Body))
		check(answer.Body.Close())
		waits = append(waits, float64(time.Since(start).Microseconds()))
		time.Sleep(5 * time.Millisecond)
	}
	return quantile(waits, 0.5)
}

// installLibrary binds a library's policies everywhere, and stores their params.
func (c controlPlane) installLibrary(name string) {
	documents := library(name)
	for _, o := range documents {
		if isBinding(o) {
			delete(o["spec"].(object), "matchResources")
		}
	}
	isPolicy := func(o object) bool { return o["apiVersion"] == "admissionregistration.k8s.io/v1" }
	if others := slices.DeleteFunc(slices.Clone(documents), isPolicy); len(others) > 0 {
		check(expect.Eventually(deadline, func() error { // A param can be stored only once its CRD is served.
			_, err := c.Kubectl(string(source(others)[0].Data), "apply --server-side --filename -")
			return err
		}))
	}
	c.install(string(source(slices.DeleteFunc(documents, func(o object) bool { return !isPolicy(o) }))[0].Data))
}
