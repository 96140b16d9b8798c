package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// flakyServer lists no objects or fails, and refuses every watch, so that it is listed again and again.
type flakyServer struct {
	dynamic.NamespaceableResourceInterface
	fault atomic.Pointer[error]
}

func (s *flakyServer) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return s
}

func (s *flakyServer) Namespace(string) dynamic.ResourceInterface {
	return s
}

func (s *flakyServer) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return &unstructured.UnstructuredList{}, *s.fault.Load()
}

func (s *flakyServer) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return nil, errors.New("no watch")
}

func TestParamsOutlastOutagesButNotRefusals(t *testing.T) {
	outage := apierrors.NewServiceUnavailable("down")
	refusal := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no right"))
	// The default handlers throttle by the real clock, which the test's clock would never catch up with.
	handlers := utilruntime.ErrorHandlers
	utilruntime.ErrorHandlers = nil
	defer func() { utilruntime.ErrorHandlers = handlers }()

	synctest.Test(t, func(t *testing.T) {
		server := &flakyServer{}
		server.fault.Store(new(error(outage)))
		w := watchParams(t.Context(), server, scope{}, newParamStore(resource{}), func() {})
		<-w.settled
		if w.fault.Load() == nil {
			t.Fatal("usable before any listing")
		}
		for _, step := range []struct {
			title  string
			fault  error
			lasts  time.Duration
			usable bool
		}{
			{"listed", nil, time.Minute, true},
			{"a long outage", outage, time.Hour, true},
			{"a short refusal", refusal, refusalGrace - time.Second, true},
			{"a long refusal", refusal, time.Minute, false},
			{"listed again", nil, time.Minute, true},
		} {
			server.fault.Store(&step.fault)
			time.Sleep(step.lasts)
			if (w.fault.Load() == nil) != step.usable {
				t.Errorf("%s: usable is %t", step.title, !step.usable)
			}
		}
	})
}
