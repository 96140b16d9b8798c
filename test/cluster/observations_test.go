package cluster_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

func want[Value comparable](what string, got, wanted Value) error {
	if got != wanted {
		return fmt.Errorf("%s: got %v, want %v", what, got, wanted)
	}
	return nil
}

func wantText(got, text string) error {
	if !strings.Contains(got, text) {
		return fmt.Errorf("want %q in:\n%s", text, got)
	}
	return nil
}

// entries gives the validating entries that carry policies, or nil.
func (f *fixture) entries() []v1.ValidatingWebhook {
	config, err := f.clients.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(f.Context(), "celgate", metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(config.Webhooks, func(w v1.ValidatingWebhook) bool { return w.Name == "configmaps.celgate.dev" })
}

func (f *fixture) failsClosed() bool {
	return slices.ContainsFunc(f.entries(), func(w v1.ValidatingWebhook) bool { return *w.FailurePolicy == v1.Fail })
}

// becomesClosed waits for the end of a first install.
func (f *fixture) becomesClosed() {
	f.Helper()
	f.eventually(func() error { return want("an entry fails closed", f.failsClosed(), true) })
}

func (f *fixture) isRegistered(resource string) bool {
	return slices.ContainsFunc(f.entries(), func(w v1.ValidatingWebhook) bool {
		return slices.ContainsFunc(w.Rules, func(r v1.RuleWithOperations) bool { return slices.Contains(r.Resources, resource) })
	})
}

func (f *fixture) becomesRegistered(resource string, wanted bool) {
	f.Helper()
	f.eventually(func() error { return want("a rule for "+resource, f.isRegistered(resource), wanted) })
}

func (f *fixture) copies() []corev1.ConfigMap {
	list, err := f.clients.CoreV1().ConfigMaps(home).List(f.Context(), metav1.ListOptions{LabelSelector: "celgate.dev/last-good=true"})
	f.must(err)
	return list.Items
}

func (f *fixture) becomesAnnounced(configMap, reason, text string) {
	f.Helper()
	f.eventually(func() error {
		events, err := f.clients.CoreV1().Events(home).List(f.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + configMap + ",reason=" + reason})
		if err != nil || len(events.Items) == 0 {
			return errors.Join(err, errors.New("no Event"))
		}
		return wantText(events.Items[0].Message, text)
	})
}

func (f *fixture) becomesMeasured(replica *launch.Celgate, line string) {
	f.Helper()
	f.eventually(func() error {
		response, err := http.Get("http://" + replica.OpsAddress + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		return errors.Join(err, wantText(string(metrics), "\n"+line))
	})
}

// becomesWarned waits until a dry run is admitted with a warning.
func (f *fixture) becomesWarned(document, text string) {
	f.Helper()
	f.eventually(func() error {
		var warnings strings.Builder
		config := rest.CopyConfig(controlPlane.Config)
		config.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
		object, client := f.parse(document, config)
		_, err := client.Create(f.Context(), object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return errors.Join(err, wantText(warnings.String(), text))
	})
}

// keepChecking sends a good and a bad Pod for onlyInDefault over and over, until the returned function is called.
func (f *fixture) keepChecking() (stop func()) {
	stopped := make(chan struct{})
	var traffic sync.WaitGroup
	traffic.Go(func() {
		for {
			_, good := f.create(pod("default"))
			_, bad := f.create(pod("kube-public"))
			if err := errors.Join(good, expect.Text(bad, "denied request")); err != nil {
				f.Error(err)
				return
			}
			select {
			case <-stopped:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		close(stopped)
		traffic.Wait()
	}
}

// servedBy gives a replica's certificate, whoever signed it.
func (f *fixture) servedBy(replica *launch.Celgate) *x509.Certificate {
	connection, err := tls.Dial("tcp", replica.Address, &tls.Config{InsecureSkipVerify: true})
	f.must(err)
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates[0]
}

// tool is a program that comes with kube-apiserver, or celcheck, pointed at the control plane.
func (f *fixture) tool(name string, arguments ...string) *exec.Cmd {
	if !filepath.IsAbs(name) {
		assets, err := lab.Assets(f.Context())
		f.must(err)
		name = filepath.Join(assets, name)
	}
	command := exec.CommandContext(f.Context(), name, arguments...)
	command.Env = append(os.Environ(), "KUBECONFIG="+controlPlane.Kubeconfig, "KUBECACHEDIR="+filepath.Join(controlPlane.Folder, "kubectl"))
	return command
}

// becomesWell waits until celcheck status has nothing to complain of.
func (f *fixture) becomesWell() {
	f.Helper()
	if output, err := f.tool(celcheck, "status", "--wait", "--timeout=1m").CombinedOutput(); err != nil {
		f.Fatalf("%v: %s", err, output)
	}
}

// becomesUnwell waits until celcheck status fails, and names a cause.
func (f *fixture) becomesUnwell(cause string) {
	f.Helper()
	f.eventually(func() error {
		output, err := f.tool(celcheck, "status").Output()
		return errors.Join(expect.Text(err, "exit status 1"), wantText(string(output), cause))
	})
}

// becomesTold waits until /readyz has a code, and a text in its body.
func (f *fixture) becomesTold(replica *launch.Celgate, code int, text string) {
	f.Helper()
	f.eventually(func() error {
		response, err := http.Get("http://" + replica.OpsAddress + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return errors.Join(err, want("the code", response.StatusCode, code), wantText(string(body), text))
	})
}

// startControllers runs some of kube-controller-manager's for the rest of the test.
func (f *fixture) startControllers(names string) {
	manager := f.tool("kube-controller-manager", "--kubeconfig", controlPlane.Kubeconfig, "--controllers="+names, "--leader-elect=false", "--secure-port=0")
	f.must(manager.Start())
	f.Cleanup(func() { _ = manager.Wait() }) // The test's context has killed it.
}

// throughLink gives a kubeconfig whose way to kube-apiserver can be cut, and that server's address.
func (f *fixture) throughLink() (flag string, link *lab.Relay, server string) {
	link, server = f.newRelay(controlPlane.Address), controlPlane.Address
	path := filepath.Join(f.TempDir(), "kubeconfig")
	f.must(link.Redirect(f.kubeconfig, path))
	return "--kubeconfig=" + path, link, server
}
