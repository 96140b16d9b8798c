package generate

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/server/cluster"
)

// sourceScope refuses a namespace that the operator has not opened. celgate may have the right to read every Secret, and its authors may not.
func (o Options) sourceScope(kind, from string) (cluster.Scope, error) {
	key, err := cache.ParseObjectName(from)
	scope := cluster.Scope{Resource: cluster.ConfigMaps, Namespace: cmp.Or(key.Namespace, o.Namespace), Name: key.Name}
	if kind == "Secret" {
		scope.Resource = cluster.Secrets
	}
	if scope.Namespace != o.Namespace && !slices.Contains(o.CopyNamespaces, scope.Namespace) {
		err = fmt.Errorf("nothing is copied from the namespace %s: add it to the chart's generators.copyNamespaces, or to --copy-namespaces", scope.Namespace)
	}
	return scope, err
}

// copyData gives wanted the data and type of its source, if it has one. All copies share them.
func (r *reconciler) copyData(wanted *unstructured.Unstructured, from string) error {
	if from == "" {
		return nil
	}
	scope, err := r.sourceScope(wanted.GetKind(), from)
	if err != nil {
		return err
	}
	source, err := r.watches.source(scope)
	if err != nil {
		return err
	}
	if source == nil {
		return fmt.Errorf("there is no %s %s/%s to copy", wanted.GetKind(), scope.Namespace, scope.Name)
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
	if secret.Namespace == o.Namespace && secret.Name == o.OwnSecret || secret.Type == corev1.SecretTypeServiceAccountToken {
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
