package server

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"k8s.io/client-go/util/cert"
)

// selfSigned is a certificate for either end of a loopback connection, and its own authority.
func selfSigned(t *testing.T, name string) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

func newServer(t *testing.T) (Server, *x509.CertPool) {
	own, roots := selfSigned(t, "celgate"), x509.NewCertPool()
	roots.AddCert(own.Leaf)
	return Server{
		Admission: listen(t), Ops: listen(t), Live: NewLive(), Registry: prometheus.NewRegistry(), Log: zap.NewNop(),
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &own, nil },
	}, roots
}

// serve runs a server with the example policies until ctx ends, and has the test wait for it.
func serve(ctx context.Context, t *testing.T, s Server) {
	s.Live.Swap(exampleEngine(t))
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx) }()
	t.Cleanup(func() { must(t, <-ended) })
}

// answers reports whether a review gets through on a new connection.
func answers(s Server, config *tls.Config) bool {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Post("https://"+s.Admission.Addr().String()+"/validate", "application/json", strings.NewReader(review(goodSpec)))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func TestNeedsTLS12(t *testing.T) {
	s, roots := newServer(t)
	serve(t.Context(), t, s)
	for version, want := range map[uint16]bool{tls.VersionTLS11: false, tls.VersionTLS12: true} {
		if got := answers(s, &tls.Config{RootCAs: roots, MinVersion: version, MaxVersion: version}); got != want {
			t.Errorf("%s: answered is %v", tls.VersionName(version), got)
		}
	}
}

func TestRequiresAClientCertificate(t *testing.T) {
	s, roots := newServer(t)
	s.Clients = Clients{CAFile: filepath.Join(t.TempDir(), "ca.crt"), Names: []string{"kube-apiserver"}}
	if err := s.Run(t.Context()); err == nil {
		t.Fatal("it started without the CA file")
	}
	current, next, kubelet := selfSigned(t, "kube-apiserver"), selfSigned(t, "kube-apiserver"), selfSigned(t, "kubelet")
	trust := func(authorities ...*x509.Certificate) {
		text, err := cert.EncodeCertificates(authorities...)
		must(t, err)
		must(t, os.WriteFile(s.Clients.CAFile, text, 0o600))
	}
	answersTo := func(certificates ...tls.Certificate) bool {
		return answers(s, &tls.Config{RootCAs: roots, Certificates: certificates})
	}
	trust(current.Leaf, kubelet.Leaf)
	serve(t.Context(), t, s)

	if !answersTo(current) {
		t.Error("kube-apiserver was refused")
	}
	if none, stranger, otherName := answersTo(), answersTo(next), answersTo(kubelet); none || stranger || otherName {
		t.Errorf("answered: no certificate %v, another authority %v, another name %v", none, stranger, otherName)
	}
	trust(next.Leaf)
	if !answersTo(next) || answersTo(current) {
		t.Error("the changed CA file is not in effect")
	}
}

func TestServesNewConnectionsDuringTheShutdownDelay(t *testing.T) {
	s, roots := newServer(t)
	core, logs := observer.New(zap.InfoLevel)
	s.ShutdownDelay, s.Log = 5*time.Second, zap.New(core)
	ctx, shutDown := context.WithCancel(t.Context())
	shutDown()
	serve(ctx, t, s)
	for patience := time.Now().Add(time.Minute); logs.FilterMessage("shutting down").Len() == 0 && time.Now().Before(patience); {
		time.Sleep(time.Millisecond)
	}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	response, err := client.Post("https://"+s.Admission.Addr().String()+"/validate", "application/json", strings.NewReader(review(goodSpec)))
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || !response.Close {
		t.Errorf("got %d with Connection: close %v, want an answer that ends the connection", response.StatusCode, response.Close)
	}
}
