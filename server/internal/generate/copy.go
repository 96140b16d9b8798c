package generate

import (
	"crypto/tls"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/server/cluster"
)

func sourceScope(kind, namespace, name string) cluster.Scope {
	if kind == "Secret" {
		return cluster.Scope{Resource: cluster.Secrets, Namespace: namespace, Name: name}
	}
	return cluster.Scope{Resource: cluster.ConfigMaps, Namespace: namespace, Name: name}
}

// copyData gives wanted the data and type of its source, if it has one. All copies share them.
func (r *reconciler) copyData(wanted *unstructured.Unstructured, from string) error {
	if from == "" {
		return nil
	}
	source, err := r.watches.source(sourceScope(wanted.GetKind(), r.Namespace, from))
	if err != nil {
		return err
	}
	if source == nil {
		return fmt.Errorf("there is no %s %s/%s to copy", wanted.GetKind(), r.Namespace, from)
	}
	if source.GetKind() == "Secret" {
		var secret corev1.Secret
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(source.Object, &secret); err != nil {
			return fmt.Errorf("the Secret %s cannot be read", from)
		}
		if r.holdsOwnCredentials(&secret) {
			return fmt.Errorf("the Secret %s holds celgate's own credentials, which are never copied", from)
		}
	}
	for _, field := range []string{"data", "binaryData", "type"} {
		if value, ok := source.Object[field]; ok {
			wanted.Object[field] = value
		}
	}
	return nil
}

// holdsOwnCredentials also knows a Secret of any name by its keys: cert-manager's, or that of the authority behind it.
func (o Options) holdsOwnCredentials(secret *corev1.Secret) bool {
	// A token in celgate's namespace is as good as celgate's own.
	if secret.Name == o.OwnSecret || secret.Type == corev1.SecretTypeServiceAccountToken {
		return true
	}
	served := o.Served.Bundle()
	own, _ := cert.ParseCertsPEM(slices.Concat(served.Chain, []byte("\n"), served.CA)) // The holder has parsed them.
	for _, c := range own {
		encoded, _ := cert.EncodeCertificates(c) // It writes to memory.
		for _, value := range secret.Data {
			if _, err := tls.X509KeyPair(encoded, value); err == nil {
				return true
			}
		}
	}
	return false
}
