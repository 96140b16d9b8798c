package certificate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"
)

const caKey = "ca.crt"

// Shared gives the certificate kept in a Secret, first storing a new one if there is none that is good for the host.
// Of replicas that start together one wins the write, and the others read its certificate.
func Shared(ctx context.Context, secrets coreclient.SecretInterface, name, host string) (Bundle, error) {
	var bundle Bundle
	lostRace := func(err error) bool { return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) }
	err := retry.OnError(retry.DefaultRetry, lostRace, func() (err error) {
		bundle, err = readOrStore(ctx, secrets, name, host)
		return err
	})
	if err != nil {
		return Bundle{}, fmt.Errorf("keeping the certificate in Secret %s: %w", name, err)
	}
	return bundle, nil
}

func readOrStore(ctx context.Context, secrets coreclient.SecretInterface, name, host string) (Bundle, error) {
	secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Type: corev1.SecretTypeTLS}
	} else if err != nil {
		return Bundle{}, err
	}
	bundle := Bundle{secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], secret.Data[caKey]}
	if bundle.verify(host) == nil {
		return bundle, nil
	}

	if bundle, err = Generate(host); err != nil {
		return Bundle{}, err
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: bundle.Chain, corev1.TLSPrivateKeyKey: bundle.Key, caKey: bundle.CA}
	if missing {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return bundle, err
}

// verify checks the bundle as kube-apiserver would on calling the host.
func (b Bundle) verify(host string) error {
	pair, err := tls.X509KeyPair(b.Chain, b.Key)
	if err != nil {
		return err
	}
	roots, err := cert.NewPoolFromBytes(b.CA)
	if err != nil {
		return err
	}
	intermediates, err := cert.NewPoolFromBytes(b.Chain)
	if err != nil {
		return err
	}
	_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: intermediates})
	return err
}
