package server

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/server/internal/certificate"
)

// selfSigned is a certificate for a client, and its own authority.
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

// testServer is a process and its listeners.
type testServer struct {
	fixture
	admission, ops net.Listener
}

func newServer(t *testing.T) (testServer, *x509.CertPool) {
	s := testServer{unsynced(), listen(t), listen(t)}
	bundle, err := certificate.Generate("127.0.0.1")
	must(t, errors.Join(err, s.certificate.Set(bundle)))
	roots, err := cert.NewPoolFromBytes(bundle.CA)
	must(t, err)
	return s, roots
}

func (s testServer) run(ctx context.Context) error {
	return s.serve(ctx, s.handler, s.admission, s.ops)
}

// serve runs a server with the example policies until ctx ends, and has the test wait for it.
func serve(ctx context.Context, t *testing.T, s testServer) {
	s.swap(examples(t))
	ended := make(chan error, 1)
	go func() { ended <- s.run(ctx) }()
	t.Cleanup(func() { must(t, <-ended) })
}

// answers reports whether a review gets through on a new connection.
func answers(s testServer, config *tls.Config) bool {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Post("https://"+s.admission.Addr().String()+"/validate", "application/json", strings.NewReader(review(goodSpec)))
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
	if err := s.run(t.Context()); err == nil {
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
	s.ShutdownDelay = 5 * time.Second
	ctx, shutDown := context.WithCancel(t.Context())
	shutDown()
	serve(ctx, t, s)
	for patience := time.Now().Add(time.Minute); s.logs.FilterMessage("shutting down").Len() == 0 && time.Now().Before(patience); {
		time.Sleep(time.Millisecond)
	}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	response, err := client.Post("https://"+s.admission.Addr().String()+"/validate", "application/json", strings.NewReader(review(goodSpec)))
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || !response.Close {
		t.Errorf("got %d with Connection: close %v, want an answer that ends the connection", response.StatusCode, response.Close)
	}
}

func TestConnectionsThatHoldOnCannotShutOthersOut(t *testing.T) {
	for title, test := range map[string]struct {
		send   string
		opened int
		kept   int
	}{
		"silent":                  {"", 60, 50},
		"with unfinished headers": {"POST /validate HTTP/1.1\r\nHost: a\r\n", 45, maxUnfinished},
	} {
		f := synced(t)
		limited, s := limit(listen(t), 50, f.log).(*listener), f.httpServer(f)
		go func() { _ = s.Serve(limited) }()
		client := http.Client{Transport: &http.Transport{}}
		post := func() (reused bool) {
			ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused = info.Reused }})
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+limited.Addr().String()+"/validate", strings.NewReader(review(goodSpec)))
			must(t, err)
			response, err := client.Do(request)
			must(t, err)
			_, err = io.ReadAll(response.Body)
			must(t, errors.Join(err, response.Body.Close()))
			return reused
		}
		post()
		closed := make(chan bool, test.opened)
		for range test.opened {
			connection, err := net.Dial("tcp", limited.Addr().String())
			must(t, err)
			fmt.Fprint(connection, test.send)
			go func() {
				defer connection.Close()
				_, _ = io.ReadAll(connection)
				closed <- true
			}()
		}
		for range test.opened - test.kept {
			<-closed
		}
		limited.mutex.Lock()
		if open := len(limited.open); open < test.kept || open > test.kept+1 {
			t.Errorf("%s: %d connections are open, want %d", title, open, test.kept)
		}
		limited.mutex.Unlock()
		if !post() {
			t.Errorf("%s: a connection in use was closed", title)
		}
		must(t, s.Close())
	}
}
