// Package certificate provides the serving certificate: made in memory, shared through a Secret, or read from files.
package certificate

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/cert"
)

const (
	// unrenewedLifetime is for a certificate that lasts as long as its process.
	unrenewedLifetime = 10 * 365 * 24 * time.Hour
	// backdating is how far client-go moves a certificate into the past, against clock skew.
	backdating = time.Hour
)

// Bundle is a certificate chain, its key and the authorities that clients should trust, all in PEM.
type Bundle struct {
	Chain, Key, CA []byte
}

// Generate makes a certificate for a host name or address, signed by an authority whose key is thrown away.
func Generate(host string, otherNames ...string) (Bundle, error) {
	return generateLasting(unrenewedLifetime, host, otherNames...)
}

func generateLasting(lifetime time.Duration, host string, otherNames ...string) (Bundle, error) {
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: host, AlternateDNS: otherNames, MaxAge: backdating + lifetime})
	if err != nil {
		return Bundle{}, fmt.Errorf("making a certificate: %w", err)
	}
	parsed, err := cert.ParseCertsPEM(chain)
	if err != nil {
		return Bundle{}, err
	}
	ca, err := cert.EncodeCertificates(parsed[len(parsed)-1])
	return Bundle{chain, key, ca}, err
}

// Equal compares every byte.
func (b Bundle) Equal(other Bundle) bool {
	return bytes.Equal(b.Chain, other.Chain) && bytes.Equal(b.Key, other.Key) && bytes.Equal(b.CA, other.CA)
}

// Holder holds the certificate being served. Set it before any other use.
type Holder struct {
	current atomic.Pointer[held]
}

type held struct {
	Bundle
	pair tls.Certificate
}

// Set serves the bundle to new connections. A bad bundle changes nothing.
func (h *Holder) Set(bundle Bundle) error {
	pair, err := tls.X509KeyPair(bundle.Chain, bundle.Key)
	if err != nil {
		return err
	}
	if _, err := cert.ParseCertsPEM(bundle.CA); err != nil {
		return fmt.Errorf("certificate authority: %w", err)
	}
	h.current.Store(&held{bundle, pair})
	return nil
}

// GetCertificate is for tls.Config.
func (h *Holder) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return &h.current.Load().pair, nil
}

// Bundle gives what was last set.
func (h *Holder) Bundle() Bundle {
	return h.current.Load().Bundle
}

// Expiry is when the certificate ends.
func (h *Holder) Expiry() time.Time {
	return h.current.Load().pair.Leaf.NotAfter
}
