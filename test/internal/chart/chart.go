// Package chart installs the Helm chart in a lab cluster. The lab has no kubelet, so the caller runs the Deployment's processes.
package chart

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

// The release that the docs tell users to install.
const (
	Name      = "celgate"
	Namespace = "celgate-system"
)

// Helm runs helm for the release's namespace, and returns what it prints.
func Helm(ctx context.Context, args ...string) (string, error) {
	helm, err := lab.Helm(ctx)
	if err != nil {
		return "", err
	}
	return lab.Output(ctx, helm, append([]string{"--namespace", Namespace}, args...)...)
}

// Install installs or upgrades the chart in a folder.
func Install(ctx context.Context, cluster *lab.Cluster, folder string, helmFlags ...string) error {
	_, err := Helm(ctx, append([]string{"upgrade", "--install", Name, folder, "--create-namespace", "--kubeconfig", cluster.Kubeconfig}, helmFlags...)...)
	return err
}

// PodFlags make a celgate run as the installed Deployment's Pods would: with their arguments, and a token of
// their ServiceAccount. The caller chooses the addresses to listen on.
func PodFlags(ctx context.Context, cluster *lab.Cluster) ([]string, error) {
	clients, err := kubernetes.NewForConfig(cluster.Config)
	if err != nil {
		return nil, err
	}
	deployment, err := clients.AppsV1().Deployments(Namespace).Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	pod := deployment.Spec.Template.Spec
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	token, err := clients.CoreV1().ServiceAccounts(Namespace).CreateToken(ctx, pod.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	if err != nil {
		return nil, err
	}
	config.AuthInfos["admin"].Token = token.Status.Token
	kubeconfig := filepath.Join(cluster.Folder, "service-account.kubeconfig")
	flags := slices.DeleteFunc(pod.Containers[0].Args, func(flag string) bool { return strings.Contains(flag, "-listen=") })
	return append(flags, "--kubeconfig="+kubeconfig), clientcmd.WriteToFile(*config, kubeconfig)
}

// Metrics scrapes a replica, as the chart's PodMonitor would.
func Metrics(ctx context.Context, replica *launch.Celgate) (map[string]*dto.MetricFamily, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+replica.OpsAddress+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(response.Body)
}
