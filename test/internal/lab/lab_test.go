package lab_test

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/celgate/celgate/test/internal/lab"
)

func TestClusterKeepsItsDataAcrossARestart(t *testing.T) {
	ctx := t.Context()
	cluster, err := lab.Start(ctx, lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Stop()

	configMaps := corev1client.NewForConfigOrDie(cluster.Config).ConfigMaps("default")
	if _, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	if err := cluster.RestartAPIServer(ctx); err != nil {
		t.Fatal(err)
	}
	if _, err := configMaps.Get(ctx, "kept", metav1.GetOptions{}); err != nil {
		t.Errorf("after the restart: %v", err)
	}

	stranger := rest.CopyConfig(cluster.Config)
	stranger.Impersonate.UserName = "stranger"
	if _, err := corev1client.NewForConfigOrDie(stranger).ConfigMaps("default").Get(ctx, "kept", metav1.GetOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a user without a role got %v, want Forbidden", err)
	}

	cluster.Stop()
	if _, err := configMaps.Get(ctx, "kept", metav1.GetOptions{}); err == nil {
		t.Error("kube-apiserver answers after Stop")
	}
	if _, err := os.Stat(cluster.Folder); !os.IsNotExist(err) {
		t.Errorf("the folder after Stop: %v, want it gone", err)
	}
}

func TestStartSaysWhyTheServerExited(t *testing.T) {
	_, err := lab.Start(t.Context(), lab.Options{APIServerFlags: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("got %v, want kube-apiserver's complaint", err)
	}
}

func TestStartFailsWithoutBinaries(t *testing.T) {
	empty := t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", empty)
	if _, err := lab.Start(t.Context(), lab.Options{}); err == nil || !strings.Contains(err.Error(), empty) {
		t.Errorf("got %v, want an error that names %s", err, empty)
	}
}
