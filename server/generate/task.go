package generate

import (
	"context"
	"crypto/tls"
	"slices"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/server/certificate"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/leader"
)

// Options say where generators run.
type Options struct {
	Clients cluster.Clients
	// Namespace is celgate's own: the home of what is copied, and never a trigger or a target.
	Namespace string
	// OwnSecret and the keys of Served are never copied.
	OwnSecret string
	Served    *certificate.Holder
	Log       *zap.Logger
}

// Task generates for as long as its replica leads.
func (o Options) Task(term context.Context, inEffect <-chan leader.InEffect) {
	broadcaster := record.NewBroadcaster(record.WithContext(term))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: o.Clients.Core.Events(metav1.NamespaceAll)})
	r, wait := start(term, o, broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "celgate"}))
	defer wait()
	for now := range inEffect {
		r.update(now.Set, now.Engine)
	}
}

// holdsOwnCredentials also knows a Secret of any name by its keys: cert-manager's, or that of the authority behind it.
func (o Options) holdsOwnCredentials(secret *corev1.Secret) bool {
	// A token in celgate's namespace is as good as celgate's own.
	if secret.Name == o.OwnSecret || secret.Type == corev1.SecretTypeServiceAccountToken {
		return true
	}
	served := o.Served.Bundle()
	own, _ := cert.ParseCertsPEM(slices.Concat(served.Chain, []byte("\n"), served.CA)) // the holder has parsed them
	for _, c := range own {
		encoded, _ := cert.EncodeCertificates(c) // it writes to memory
		for _, value := range secret.Data {
			if _, err := tls.X509KeyPair(encoded, value); err == nil {
				return true
			}
		}
	}
	return false
}
