package defaults

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/test/internal/lab"
)

// witness is a real cluster with a mutating and a validating webhook that only look.
type witness struct {
	client  kubernetes.Interface
	dynamic dynamic.Interface

	mutex sync.Mutex
	seen  testimony
}

// testimony is what one dry run showed. An object is nil if the request did not get that far.
type testimony struct {
	mutating, validating, answer object
	unknownFields                []string
	err                          error
}

func startWitness(t *testing.T) *witness {
	t.Helper()
	cluster, err := lab.Start(t.Context(), lab.Options{APIServerFlags: []string{
		"--disable-admission-plugins=TaintNodesByCondition", // It adds to Nodes, which is not defaulting.
		"--feature-gates=ImageVolume=true",                  // It is on by default only after 1.34.
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)

	w := &witness{}
	config := rest.CopyConfig(cluster.Config)
	config.WarningHandler = w
	w.client, w.dynamic = kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)

	certificate, err := tls.X509KeyPair(cluster.Certificate, cluster.Key)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(w)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	w.register(t, server.URL, cluster.Certificate)

	probe := &unstructured.Unstructured{Object: object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "probe"}}}
	w.await(t, kindOf(t, kinds.Builtin(), probe), probe)
	return w
}

func (w *witness) register(t *testing.T, url string, caBundle []byte) {
	t.Helper()
	meta, all := metav1.ObjectMeta{Name: "witness"}, []string{"*"}
	rules := []admissionregistrationv1.RuleWithOperations{{
		Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update},
		Rule:       admissionregistrationv1.Rule{APIGroups: all, APIVersions: all, Resources: all},
	}}
	configurations := w.client.AdmissionregistrationV1()
	if _, err := configurations.MutatingWebhookConfigurations().Create(t.Context(), &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: meta,
		Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name: "witness.celgate.dev", Rules: rules, AdmissionReviewVersions: []string{"v1"},
			SideEffects:  new(admissionregistrationv1.SideEffectClassNone),
			ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: new(url + "/mutating"), CABundle: caBundle},
		}},
	}, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	if _, err := configurations.ValidatingWebhookConfigurations().Create(t.Context(), &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: meta,
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name: "witness.celgate.dev", Rules: rules, AdmissionReviewVersions: []string{"v1"},
			SideEffects:  new(admissionregistrationv1.SideEffectClassNone),
			ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: new(url + "/validating"), CABundle: caBundle},
		}},
	}, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
}

func (w *witness) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	var review admissionv1.AdmissionReview
	var seen object
	if json.NewDecoder(request.Body).Decode(&review) != nil || utiljson.Unmarshal(review.Request.Object.Raw, &seen) != nil {
		http.Error(response, "not a review", http.StatusBadRequest)
		return
	}
	// The server's own writes are not dry runs.
	if *review.Request.DryRun {
		w.mutex.Lock()
		if request.URL.Path == "/mutating" {
			w.seen.mutating = seen
		} else {
			w.seen.validating = seen
		}
		w.mutex.Unlock()
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	_ = json.NewEncoder(response).Encode(review) // A failure shows as the dry run's error.
}

func (w *witness) HandleWarningHeader(_ int, _, text string) {
	if path, found := strings.CutPrefix(text, "unknown field "); found {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.seen.unknownFields = append(w.seen.unknownFields, strings.Trim(path, `"`))
	}
}

func (w *witness) resource(kind *kinds.Kind) dynamic.ResourceInterface {
	if kind.Namespaced {
		return w.dynamic.Resource(kind.GroupVersionResource()).Namespace("default")
	}
	return w.dynamic.Resource(kind.GroupVersionResource())
}

func (w *witness) dryRun(ctx context.Context, kind *kinds.Kind, manifest *unstructured.Unstructured) testimony {
	return w.testify(w.resource(kind).Create(ctx, manifest, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
}

func (w *witness) testify(answer *unstructured.Unstructured, err error) testimony {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	seen := w.seen
	w.seen = testimony{}
	if seen.err = err; err == nil {
		seen.answer = answer.Object
	}
	return seen
}

// await waits until a manifest's kind is served and both webhooks are called.
func (w *witness) await(t *testing.T, kind *kinds.Kind, manifest *unstructured.Unstructured) {
	t.Helper()
	var seen testimony
	if err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		seen = w.dryRun(ctx, kind, manifest)
		return seen.mutating != nil && seen.validating != nil, nil
	}); err != nil {
		t.Fatalf("the webhooks never saw a %s: %v", kind.Kind, seen.err)
	}
}
