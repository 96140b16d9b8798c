// Package cluster reads what policies depend on from a cluster: watches, discovery, and the engine's World. It is not a stable API.
package cluster

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Some kubeconfigs name this auth-provider.
	"k8s.io/client-go/rest"
)

// Clients are the few that celgate needs. A whole clientset would cost memory for every API group.
type Clients struct {
	Core          coreclient.CoreV1Interface
	Authorization authorizationclient.AuthorizationV1Interface
	Coordination  coordinationclient.CoordinationV1Interface
	Discovery     *discovery.DiscoveryClient
	Dynamic       dynamic.Interface
	Metadata      metadata.Interface

	raw    rest.Interface
	config *rest.Config
	http   http.Client
	date   *atomic.Value // It holds the Date header of the latest response.
}

// NewClients makes clients that share their connections. It does not contact the cluster.
func NewClients(config *rest.Config) (Clients, error) {
	config = rest.CopyConfig(config)
	// Requests wait for access reviews and namespace lookups, so throttling is left to the server.
	config.QPS = -1
	config.WarningHandlerWithContext = rest.NoWarnings{}
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return Clients{}, err
	}
	c := Clients{config: config, http: *shared, date: new(atomic.Value)}
	return c.through(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err == nil {
			c.date.Store(response.Header.Get("Date"))
		}
		return response, err
	})
}

// ServerTime is what kube-apiserver's clock showed when it last answered.
func (c Clients) ServerTime() (time.Time, error) {
	date, _ := c.date.Load().(string)
	return http.ParseTime(date)
}

// WritingOnlyIf gives clients that ask check just before each write, and send none for which it has an error.
func (c Clients) WritingOnlyIf(check func() error) (Clients, error) {
	return c.through(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if request.Method != http.MethodGet {
			if err := check(); err != nil {
				return nil, err
			}
		}
		return next.RoundTrip(request)
	})
}

type interceptor struct {
	handle func(*http.Request, http.RoundTripper) (*http.Response, error)
	next   http.RoundTripper
}

func (i interceptor) RoundTrip(request *http.Request) (*http.Response, error) {
	return i.handle(request, i.next)
}

// through gives clients on the same connections, whose requests pass through handle.
func (c Clients) through(handle func(*http.Request, http.RoundTripper) (*http.Response, error)) (Clients, error) {
	if c.http.Transport == nil {
		c.http.Transport = http.DefaultTransport
	}
	c.http.Transport = interceptor{handle, c.http.Transport}
	shared := new(c.http)
	var errs [7]error
	c.Core, errs[0] = coreclient.NewForConfigAndClient(c.config, shared)
	c.Authorization, errs[2] = authorizationclient.NewForConfigAndClient(c.config, shared)
	c.Discovery, errs[3] = discovery.NewDiscoveryClientForConfigAndClient(c.config, shared)
	c.Dynamic, errs[4] = dynamic.NewForConfigAndClient(c.config, shared)
	c.Metadata, errs[5] = metadata.NewForConfigAndClient(c.config, shared)
	c.Coordination, errs[6] = coordinationclient.NewForConfigAndClient(c.config, shared)
	c.raw, errs[1] = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(c.config), shared)
	return c, errors.Join(errs[:]...)
}
