package certificate

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"

	"github.com/celgate/celgate/server/cluster"
)

const (
	caKey        = "ca.crt"
	startTimeout = 30 * time.Second
)

// Secret is where replicas share the certificate that celgate makes. Each certificate has an authority of its own,
// whose key is thrown away, so the two rotate together.
type Secret struct {
	Client                coreclient.SecretInterface
	Namespace, Name, Host string
	Lifetime              time.Duration
}

// Follow puts the stored certificate in the holder now, and again whenever it changes, until the context ends.
// It first stores one if there is none that is good for the host. Of replicas that start together one wins that write.
func (s Secret) Follow(ctx context.Context, cache *cluster.Cache, holder *Holder, changed func()) error {
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	bundle, err := s.keep(starting, func(Bundle) bool { return true })
	if err != nil {
		return err
	}
	if err := holder.Set(bundle); err != nil {
		return err
	}
	scope := cluster.Scope{Resource: cluster.Secrets, Namespace: s.Namespace, Name: s.Name}
	cache.Watch(ctx, scope, cluster.Handler{Delete: func(cluster.Key) { changed() }, Put: func(object cluster.Object) error {
		var secret corev1.Secret
		err := object.Decode(&secret)
		if bundle := bundleIn(&secret); bundle.verify(s.Host) == nil && holder.Set(bundle) == nil {
			changed()
		}
		return err
	}})
	return nil
}

// Renew replaces a stored certificate that is missing, bad or old, and says when to call again. An old one stays while
// canRegister has an error, since a replica that restarted would have only a certificate that kube-apiserver does not trust.
func (s Secret) Renew(ctx context.Context, canRegister func() error) (time.Time, error) {
	var obstacle error
	bundle, err := s.keep(ctx, func(b Bundle) bool {
		if time.Now().Before(s.renewalTime(b)) {
			return true
		}
		obstacle = canRegister()
		return obstacle != nil
	})
	if err = cmp.Or(err, obstacle); err != nil {
		return time.Time{}, err
	}
	return s.renewalTime(bundle), nil
}

// renewalTime is two thirds into the life of a verified bundle, or into the configured lifetime if that is shorter.
func (s Secret) renewalTime(b Bundle) time.Time {
	chain, _ := cert.ParseCertsPEM(b.Chain)
	issued := chain[0].NotBefore.Add(backdating)
	return issued.Add(min(s.Lifetime, chain[0].NotAfter.Sub(issued)) / 3 * 2)
}

func (s Secret) keep(ctx context.Context, isFresh func(Bundle) bool) (bundle Bundle, err error) {
	lostRace := func(err error) bool { return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) }
	err = retry.OnError(retry.DefaultRetry, lostRace, func() (err error) {
		bundle, err = s.readOrStore(ctx, isFresh)
		return err
	})
	if err != nil {
		return Bundle{}, fmt.Errorf("keeping the certificate in Secret %s: %w", s.Name, err)
	}
	return bundle, nil
}

func (s Secret) readOrStore(ctx context.Context, isFresh func(Bundle) bool) (Bundle, error) {
	secret, err := s.Client.Get(ctx, s.Name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: s.Name}, Type: corev1.SecretTypeTLS}
	} else if err != nil {
		return Bundle{}, err
	}
	previous := bundleIn(secret)
	valid := previous.verify(s.Host) == nil
	if valid && isFresh(previous) {
		return previous, nil
	}

	bundle, err := generateLasting(s.Lifetime, s.Host)
	if err != nil {
		return Bundle{}, err
	}
	if valid {
		// A replica that has lost its Lease, or never had one, may serve the previous certificate for a while yet.
		authority, _ := pem.Decode(previous.CA)
		bundle.CA = append(bundle.CA, pem.EncodeToMemory(authority)...)
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: bundle.Chain, corev1.TLSPrivateKeyKey: bundle.Key, caKey: bundle.CA}
	if missing {
		_, err = s.Client.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = s.Client.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return bundle, err
}

func bundleIn(secret *corev1.Secret) Bundle {
	return Bundle{secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], secret.Data[caKey]}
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
