package lab

import (
	"crypto/rand"
	"fmt"
	"os"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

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
