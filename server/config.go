// Package server is the celgate webhook: it answers AdmissionReviews over HTTPS, by policies from files or from a cluster.
// It is not a stable API.
package server

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/server/internal/certificate"
	"github.com/celgate/celgate/server/internal/registration"
)

// minCertificateLifetime leaves time for a new authority to be registered before the old certificate ends.
const minCertificateLifetime = 15 * time.Second

// Config is what celgate's flags say. docs/reference/celgate.md describes each.
type Config struct {
	// Policies are files and folders. With any, no cluster is used.
	Policies          []string
	Kubeconfig        string
	Listen, OpsListen string
	LogLevel          string
	PodName           string

	Certificate         certificate.Files
	CertificateLifetime time.Duration
	Clients             Clients
	Registration        registration.Options
	Settings            engine.Settings
	// Audit has the leader judge the stored objects.
	Audit bool
	// CopyNamespaces are those, beside celgate's own, from which generators may copy.
	CopyNamespaces []string
	// ShutdownDelay is how long to serve on after readiness has failed, since callers learn of that late.
	ShutdownDelay time.Duration
}

// Validate words its errors in terms of the flags.
func (c Config) Validate() error {
	files, r := c.Certificate, c.Registration
	switch {
	case (files.Chain == "") != (files.Key == "") || (files.Chain == "" && files.CA != ""):
		return errors.New("a given certificate needs both --tls-cert-file and --tls-key-file")
	case len(c.Policies) > 0 && (c.Kubeconfig != "" || r.URL != ""):
		return errors.New("--policies uses no cluster, so it cannot go with --kubeconfig or --url")
	case len(c.Policies) > 0 && c.Audit:
		return errors.New("--audit needs a cluster, so it cannot go with --policies")
	case c.CertificateLifetime < minCertificateLifetime:
		return fmt.Errorf("--certificate-lifetime must be at least %s", minCertificateLifetime)
	case len(c.Clients.Names) > 0 && c.Clients.CAFile == "":
		return errors.New("--client-names needs --client-ca")
	}
	for _, name := range slices.Concat([]string{r.Name, r.Namespace}, r.FailOpenNamespaces, c.CopyNamespaces) {
		if faults := validation.IsDNS1123Label(name); len(faults) > 0 {
			return fmt.Errorf("%q cannot name a namespace or a Service: %s", name, faults[0])
		}
	}
	if faults := validation.IsDNS1123Subdomain(c.PodName); c.PodName != "" && len(faults) > 0 {
		return fmt.Errorf("--pod-name: %s", faults[0])
	}
	_, err := c.hostName()
	return err
}

// hostName is the name by which kube-apiserver calls celgate.
func (c Config) hostName() (string, error) {
	if c.Registration.URL == "" {
		return c.Registration.Name + "." + c.Registration.Namespace + ".svc", nil
	}
	parsed, err := url.Parse(c.Registration.URL)
	if err != nil || parsed.Hostname() == "" || strings.TrimSuffix(c.Registration.URL, "/") != "https://"+parsed.Host {
		return "", errors.New("--url must have the form https://HOST:PORT")
	}
	return parsed.Hostname(), nil
}

func (c Config) secretName() string { return c.Registration.Name + "-tls" }
