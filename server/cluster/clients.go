package cluster

import (
	"errors"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Clients are the few that celgate needs. A whole clientset would cost memory for every API group.
type Clients struct {
	Core          coreclient.CoreV1Interface
	Admission     admissionclient.AdmissionregistrationV1Interface
	Authorization authorizationclient.AuthorizationV1Interface
	Coordination  coordinationclient.CoordinationV1Interface
	Discovery     *discovery.DiscoveryClient
	Dynamic       dynamic.Interface
	Metadata      metadata.Interface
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
	var c Clients
	var errs [7]error
	c.Core, errs[0] = coreclient.NewForConfigAndClient(config, shared)
	c.Admission, errs[1] = admissionclient.NewForConfigAndClient(config, shared)
	c.Authorization, errs[2] = authorizationclient.NewForConfigAndClient(config, shared)
	c.Discovery, errs[3] = discovery.NewDiscoveryClientForConfigAndClient(config, shared)
	c.Dynamic, errs[4] = dynamic.NewForConfigAndClient(config, shared)
	c.Metadata, errs[5] = metadata.NewForConfigAndClient(config, shared)
	c.Coordination, errs[6] = coordinationclient.NewForConfigAndClient(config, shared)
	return c, errors.Join(errs[:]...)
}
