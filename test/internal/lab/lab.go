// Package lab runs a real etcd and kube-apiserver on loopback, for tests and for trying celgate by hand.
// There is no scheduler or kubelet, and a controller manager only when a test asks for one.
package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// pluginsOff need a controller manager, or add fields that no offline tool could know.
const pluginsOff = "ServiceAccount,DefaultTolerationSeconds,Priority,RuntimeClass,StorageObjectInUseProtection"

const startTimeout = 3 * time.Minute

// Options changes how a cluster starts. The zero value suits most tests.
type Options struct {
	// APIServerFlags come after the lab's own flags.
	APIServerFlags []string
	// Controllers are those of kube-controller-manager to run, each under its own service account as in a real cluster.
	// With any, all of kube-apiserver's default admission plugins are on.
	Controllers []string
}

// Cluster is a running control plane with RBAC and MutatingAdmissionPolicy on.
// Stop and RestartAPIServer must not be called concurrently.
type Cluster struct {
	// Config and the file at Kubeconfig authenticate as "admin", in system:masters.
	Config     *rest.Config
	Kubeconfig string
	// Address is kube-apiserver's host and port.
	Address string
	// Folder holds the data, etcd.log and kube-apiserver.log until Stop.
	Folder string
	// Certificate and Key are kube-apiserver's own PEM pair for 127.0.0.1, which a test's webhook may borrow.
	// Certificate is its own CA bundle.
	Certificate, Key []byte

	assets          string
	apiServerFlags  []string
	etcd, apiServer *process
	controllers     *process
}

// Start returns a cluster that is ready for requests. ctx bounds only the start; the cluster runs until Stop.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	assets, err := Assets(ctx)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "celgate-lab-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Folder: folder, assets: assets}
	if err := c.start(ctx, options); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// RestartAPIServer kills kube-apiserver and waits for a new one, with the same address, credentials and data.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.apiServer.kill()
	return c.startAPIServer(ctx)
}

// Stop ends the processes and removes Folder.
func (c *Cluster) Stop() {
	c.controllers.kill()
	c.apiServer.kill()
	c.etcd.kill()
	_ = os.RemoveAll(c.Folder) // A leftover temporary folder harms nothing.
}

func (c *Cluster) start(ctx context.Context, options Options) error {
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	port := strconv.Itoa(ports[0])
	store, peer := fmt.Sprintf("http://127.0.0.1:%d", ports[1]), fmt.Sprintf("http://127.0.0.1:%d", ports[2])
	c.Address = "127.0.0.1:" + port
	if err := c.writeCredentials("https://" + c.Address); err != nil {
		return err
	}
	c.etcd, err = startProcess(c.Folder, filepath.Join(c.assets, "etcd"),
		"--data-dir="+c.path("etcd"),
		"--listen-client-urls="+store,
		"--advertise-client-urls="+store,
		"--listen-peer-urls="+peer,
		"--unsafe-no-fsync",
	)
	if err != nil {
		return err
	}
	c.apiServerFlags = append([]string{
		"--etcd-servers=" + store,
		"--bind-address=127.0.0.1",
		"--secure-port=" + port,
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/16",
		"--tls-cert-file=" + c.path("tls.crt"),
		"--tls-private-key-file=" + c.path("tls.key"),
		"--token-auth-file=" + c.path("tokens"),
		"--service-account-key-file=" + c.path("tls.key"),
		"--service-account-signing-key-file=" + c.path("tls.key"),
		"--service-account-issuer=https://127.0.0.1",
		"--authorization-mode=RBAC",
		"--allow-privileged",
		"--feature-gates=MutatingAdmissionPolicy=true",
		"--runtime-config=admissionregistration.k8s.io/v1beta1=true",
	}, options.APIServerFlags...)
	if options.Controllers == nil {
		c.apiServerFlags = append(c.apiServerFlags, "--disable-admission-plugins="+pluginsOff)
	}
	if err := c.startAPIServer(ctx); err != nil || options.Controllers == nil {
		return err
	}
	c.controllers, err = startProcess(c.Folder, filepath.Join(c.assets, "kube-controller-manager"),
		"--kubeconfig="+c.Kubeconfig,
		"--controllers=serviceaccount-controller,"+strings.Join(options.Controllers, ","),
		"--use-service-account-credentials",
		"--leader-elect=false",
		"--secure-port=0",
	)
	return err
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	client, err := corev1client.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	c.apiServer, err = startProcess(c.Folder, filepath.Join(c.assets, "kube-apiserver"), c.apiServerFlags...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx, client.RESTClient())
		if err == nil {
			return nil
		}
		select {
		case <-c.etcd.exited:
			return c.etcd.failure()
		case <-c.apiServer.exited:
			return c.apiServer.failure()
		case <-ctx.Done():
			return fmt.Errorf("kube-apiserver is not ready: %w; its log ends:\n%s", err, c.apiServer.logTail())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// ready also asks for the default namespace, which can appear a moment after /readyz passes.
func ready(ctx context.Context, client rest.Interface) error {
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		if err := client.Get().AbsPath(path).MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) path(name string) string {
	return filepath.Join(c.Folder, name)
}

// FreePorts returns n different loopback ports that were free a moment ago.
// They are below those that the kernel gives to outgoing connections, one of which could otherwise take a port before its server does.
func FreePorts(n int) (ports []int, err error) {
	for tries := 0; len(ports) < n; tries++ {
		port := 10_000 + mathrand.IntN(22_000)
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			defer listener.Close() // It is held until all are chosen, so that none repeats.
			ports = append(ports, port)
		} else if tries > 100 {
			return nil, err
		}
	}
	return ports, nil
}

// writeCredentials makes the serving certificate, the admin's token and a kubeconfig with both.
func (c *Cluster) writeCredentials(server string) error {
	var err error
	c.Certificate, c.Key, err = cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	if err != nil {
		return err
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		"tls.crt": c.Certificate,
		"tls.key": c.Key,
		"tokens":  fmt.Appendf(nil, "%s,admin,1,system:masters\n", token),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}

	kubeconfig := clientcmdapi.Config{
		CurrentContext: "lab",
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "admin"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: server, CertificateAuthorityData: c.Certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: token}},
	}
	c.Kubeconfig = c.path("kubeconfig")
	if err := clientcmd.WriteToFile(kubeconfig, c.Kubeconfig); err != nil {
		return err
	}
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return err
	}
	c.Config.QPS = -1 // Client-side throttling would only slow tests down.
	return nil
}
