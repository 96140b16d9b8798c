package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/launch"
)

// servers are celgate on policy files, and a webhook that only reads the body, each in a process of its own.
type servers struct {
	celgate        *launch.Celgate
	emptyAddress   string
	empty          *exec.Cmd
	folder, policy string
	authority      []byte
}

func startServers(documents []object) *servers {
	s := &servers{folder: expect.Must(os.MkdirTemp("", "celgate-bench-")), celgate: expect.Must(launch.New(*binary, io.Discard))}
	chainPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	check(err)
	write := func(name string, data []byte) string {
		check(os.WriteFile(filepath.Join(s.folder, name), data, 0o600))
		return filepath.Join(s.folder, name)
	}
	chain, key := write("tls.crt", chainPEM), write("tls.key", keyPEM)
	s.policy, s.authority = write("policies.yaml", source(documents)[0].Data), chainPEM

	listener := expect.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	s.emptyAddress, s.empty = listener.Addr().String(), exec.Command(expect.Must(os.Executable()), "-child", "empty-webhook", chain, key)
	s.empty.ExtraFiles = []*os.File{expect.Must(listener.File())}
	check(s.empty.Start())

	check(s.celgate.Start("--policies", s.policy, "--tls-cert-file", chain, "--tls-key-file", key))
	check(s.celgate.Await(deadline, "/readyz"))
	return s
}

func (s *servers) stop() {
	_ = s.empty.Process.Kill() // It can only have gone already.
	_ = s.empty.Wait()
	check(s.celgate.Stop())
	check(os.RemoveAll(s.folder))
}

func serveEmpty() {
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	var http1 http.Protocols
	http1.SetHTTP1(true)
	server := http.Server{Protocols: &http1, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(body)
		body.Reset()
		expect.Must(body.ReadFrom(r.Body))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","response":{"uid":%s,"allowed":true}}`, gjson.GetBytes(body.Bytes(), "request.uid").Raw)
	})}
	check(server.ServeTLS(expect.Must(net.FileListener(os.NewFile(3, "listener"))), os.Args[3], os.Args[4]))
}

// denying is the main library, with one more policy if the workload's Pod breaks none of its own.
func denying() []object {
	documents := forWorkload(mainLibrary())
	if brokenByPod(documents) != nil {
		return documents
	}
	return append(documents, bound("one-container", object{"matchConstraints": creating("pods"), "validations": []object{{"expression": "size(object.spec.containers) == 1"}}}, object{})...)
}

// satisfied is the main library's policies that the workload's Pod passes. Most real requests are allowed, and log nothing.
func satisfied() []object {
	documents := forWorkload(mainLibrary())
	broken := brokenByPod(documents)
	return slices.DeleteFunc(documents, func(o object) bool {
		return isBinding(o) && slices.Contains(broken, o["spec"].(object)["policyName"].(string))
	})
}
