package server

import (
	"crypto/tls"
	"fmt"
	"slices"

	"k8s.io/client-go/util/cert"
)

// Clients says who may call the admission listener. The zero value lets anyone.
type Clients struct {
	// CAFile holds the authorities, one of which must have signed a client's certificate.
	CAFile string
	// Names, if there are any, are the common names that the certificate may have.
	Names []string
}

// require makes a configuration ask for a client certificate.
func (c Clients) require(config *tls.Config) error {
	if c.CAFile == "" {
		return nil
	}
	base := config.Clone()
	base.ClientAuth, base.VerifyConnection = tls.RequireAndVerifyClientCert, c.checkName
	// Connections are kept, so handshakes are rare. Reading the file for each follows a rotation with no watch.
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		authorities, err := cert.NewPool(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("the client CA: %w", err)
		}
		current := base.Clone()
		current.ClientCAs = authorities
		return current, nil
	}
	_, err := config.GetConfigForClient(nil)
	return err
}

func (c Clients) checkName(connection tls.ConnectionState) error {
	if name := connection.PeerCertificates[0].Subject.CommonName; len(c.Names) > 0 && !slices.Contains(c.Names, name) {
		return fmt.Errorf("the client %q is not one of %q", name, c.Names)
	}
	return nil
}
