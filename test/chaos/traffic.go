package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/test/internal/chart"
	"github.com/celgate/celgate/test/internal/expect"
)

const senders = 8

// pod is a good Pod, or a bad one with the words that must deny it.
type pod struct {
	image   string
	hostPID bool
	denial  string
}

var (
	goodPod         = pod{image: "registry.example/web:1"}
	hostPIDPod      = pod{image: "registry.example/web:1", hostPID: true, denial: "remove spec.hostPID"}
	foreignImagePod = pod{image: "elsewhere.example/web:1", denial: "use our registry"}
	mix             = []pod{goodPod, hostPIDPod, goodPod, foreignImagePod}
)

func (p pod) spec() corev1.PodSpec {
	return corev1.PodSpec{HostPID: p.hostPID, Containers: []corev1.Container{{Name: "main", Image: p.image}}}
}

// create is not retried, since that would hide a failure. Names are not left to the server, whose suffixes can collide.
func (p pod) create(ctx context.Context, clients *kubernetes.Clientset) (*corev1.Pod, error) {
	sent, admitted := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: strings.ToLower(rand.Text())}, Spec: p.spec()}, &corev1.Pod{}
	return admitted, clients.CoreV1().RESTClient().Post().Namespace(metav1.NamespaceDefault).Resource("pods").Body(sent).MaxRetries(0).Do(ctx).Into(admitted)
}

// mishap is a request that did not get its verdict.
type mishap struct {
	start, end time.Time
	err        error
	admitted   bool // No outage excuses a bad object that was admitted.
}

type traffic struct {
	admitted, denied atomic.Int64
	stopping         atomic.Bool
	running          sync.WaitGroup

	mutex   sync.Mutex
	mishaps []mishap
}

func startTraffic(ctx context.Context, clients *kubernetes.Clientset, service string) *traffic {
	t := &traffic{}
	for range senders {
		t.running.Go(func() {
			for i := 0; !t.stopping.Load() && ctx.Err() == nil; i++ {
				t.send(ctx, clients, mix[i%len(mix)])
			}
		})
	}
	t.running.Go(func() {
		for ; !t.stopping.Load() && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			start := time.Now()
			if err := connect(ctx, clients, service); err != nil {
				t.record(mishap{start, time.Now(), fmt.Errorf("a new connection: %w", err), false})
			}
		}
	})
	return t
}

// connect verifies a replica's certificate by the registered authorities. kube-apiserver keeps its connections,
// so the Pods alone would miss a moment in a rotation when the two disagree.
func connect(ctx context.Context, clients *kubernetes.Clientset, service string) error {
	configuration, err := clients.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, chart.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if len(configuration.Webhooks) == 0 {
		return errors.New("no entry is registered")
	}
	roots, err := cert.NewPoolFromBytes(configuration.Webhooks[0].ClientConfig.CABundle)
	if err != nil {
		return err
	}
	connection, err := tls.DialWithDialer(&net.Dialer{Timeout: 10 * time.Second}, "tcp", service, &tls.Config{RootCAs: roots})
	if err != nil {
		return err
	}
	return connection.Close()
}

func (t *traffic) stop() {
	t.stopping.Store(true)
	t.running.Wait()
}

func (t *traffic) send(ctx context.Context, clients *kubernetes.Clientset, p pod) {
	start := time.Now()
	result, err := p.create(ctx, clients)
	admitted, bad := err == nil, p.denial != ""
	switch {
	case admitted && bad:
		err = fmt.Errorf("a bad Pod was admitted, in spite of %q", p.denial)
	case admitted && result.Spec.SecurityContext.SeccompProfile == nil:
		err = errors.New("a good Pod was admitted without its mutation")
	case admitted:
		t.admitted.Add(1)
		_ = clients.CoreV1().Pods(result.Namespace).Delete(ctx, result.Name, metav1.DeleteOptions{}) // One that stays does no harm.
		return
	case bad && expect.Text(err, p.denial) == nil:
		t.denied.Add(1)
		return
	}
	t.record(mishap{start, time.Now(), err, admitted})
	time.Sleep(20 * time.Millisecond) // Refusals are quick, and would take the CPU that a restart needs.
}

func (t *traffic) record(m mishap) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.mishaps = append(t.mishaps, m)
}

func (t *traffic) verdicts() int64 {
	return t.admitted.Load() + t.denied.Load()
}

func (t *traffic) awaitVerdicts(ctx context.Context, more int64) error {
	goal := t.verdicts() + more
	return expect.Eventually(ctx, func() error {
		if t.verdicts() < goal {
			return errors.New("the Pods get no verdicts")
		}
		return nil
	})
}

// judge fails for any wrong admission, and for any other mishap that overlaps no outage.
func (t *traffic) judge(outages []outage) error {
	excused := map[string]int{}
	var faults []error
	for _, m := range t.mishaps {
		i := slices.IndexFunc(outages, func(o outage) bool { return m.start.Before(o.end) && m.end.After(o.start) })
		if i >= 0 && !m.admitted {
			excused[outages[i].cause]++
		} else {
			faults = append(faults, fmt.Errorf("%s: %w", m.end.Format("15:04:05.000"), m.err))
		}
	}
	log.Printf("%d good Pods admitted and mutated, %d bad Pods denied, %d faults", t.admitted.Load(), t.denied.Load(), len(faults))
	for _, cause := range slices.Sorted(maps.Keys(excused)) {
		log.Printf("%d refusals excused: %s", excused[cause], cause)
	}
	return errors.Join(faults[:min(len(faults), 20)]...)
}
