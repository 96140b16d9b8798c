package chart_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/celgate/celgate/test/internal/chart"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

type fixture struct {
	*testing.T
	cluster *lab.Cluster
	clients *kubernetes.Clientset
}

// TestInstall's steps share a control plane, and each starts from what the one before has left.
func TestInstall(t *testing.T) {
	// This plugin asks more of whoever sets an owner, and OpenShift has it on.
	cluster := expect.Must(lab.Start(t.Context(), lab.Options{APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"}}))
	defer cluster.Stop()
	step := func(name string, run func(fixture)) {
		if !t.Run(name, func(t *testing.T) { run(fixture{t, cluster, kubernetes.NewForConfigOrDie(cluster.Config)}) }) {
			t.FailNow()
		}
	}
	step("the manifest applies, with little access", fixture.applyManifest)
	step("every option is accepted", fixture.installEveryOption)
	step("celgate works as the ServiceAccount", fixture.runAsServiceAccount)
}

func (f fixture) applyManifest() {
	f.check(f.kubectl("apply", "--warnings-as-errors", "--filename", manifestPath))

	template := expect.Must(f.clients.AppsV1().Deployments(chart.Namespace).Get(f.Context(), chart.Name, metav1.GetOptions{})).Spec.Template
	template.Spec.PriorityClassName = "" // its quota needs a controller manager
	f.check(f.createPod(chart.Namespace, "restricted", template.Spec))
	template.Spec.Containers[0].SecurityContext = nil
	f.check(expect.Text(f.createPod(chart.Namespace, "unrestricted", template.Spec), "violates PodSecurity"))

	f.rights(map[string]bool{
		"get secrets/celgate-tls -n celgate-system":    true,
		"get secrets/other -n celgate-system":          false,
		"list secrets -A":                              false,
		"list configmaps -A":                           false,
		"create configmaps -n default":                 false,
		"create pods -n celgate-system":                false,
		"update validatingwebhookconfigurations/other": false,
		"update clusterroles/celgate":                  false,
	})
}

func (f fixture) installEveryOption() {
	f.check(f.kubectl("delete", "deployment", chart.Name, "-n", chart.Namespace)) // kubectl's ports would be merged with helm's.
	f.check(chart.Install(f.Context(), f.cluster, folder, everyOption, "--take-ownership", "--force-conflicts"))
	f.rights(map[string]bool{
		"watch secrets -n default":                  true,
		"watch configmaps -n kube-public":           true,
		"watch storageclasses":                      true,
		"create limitranges -n default":             true,
		"watch deployments -A":                      true,
		"watch poddisruptionbudgets.policy -A":      true,
		"watch secrets -A":                          false,
		"bind clusterroles/view":                    true,
		"bind clusterroles/admin":                   false,
		"delete limitranges -n default":             true,
		"delete secrets -n default":                 false,
		"watch secrets -n kube-public":              false,
		"get secrets/celgate-tls -n celgate-system": false,
	})
	// --help ends celgate once it has parsed the flags before it.
	if output, err := exec.Command(expect.Must(f.cluster.Build("celgate")), append(expect.Must(chart.PodFlags(f.Context(), f.cluster)), "--help")...).CombinedOutput(); err != nil {
		f.Errorf("celgate refuses the chart's flags: %s", output)
	}
}

func (f fixture) runAsServiceAccount() {
	f.check(chart.Install(f.Context(), f.cluster, folder, "--set=paramKinds[0].resource=configmaps,paramKinds[0].namespaces={default},audit.enabled=true"))
	log := expect.Must(os.Create(filepath.Join(f.TempDir(), "celgate.log")))
	defer log.Close()
	celgate := expect.Must(launch.New(expect.Must(f.cluster.Build("celgate")), log))
	f.check(celgate.Start(append(expect.Must(chart.PodFlags(f.Context(), f.cluster)), "--url="+celgate.URL(), "--shutdown-delay=0s")...))
	defer func() {
		err := celgate.Stop()
		text := expect.Must(os.ReadFile(log.Name()))
		if err != nil || f.Failed() || regexp.MustCompile(`is forbidden: User|a permission is missing`).Match(text) {
			f.Errorf("celgate ended with %v, and must not have lacked a right:\n%s", err, text)
		}
	}()
	f.check(celgate.Await(f.Context(), "/readyz"))

	f.check(f.kubectl("apply", "--filename", "testdata/policies.yaml"))
	running := func(image string) corev1.PodSpec {
		return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}}
	}
	f.eventually(func() error {
		return expect.Text(f.createPod("default", "bad", running("miner")), "miner is banned in default")
	})
	f.check(f.createPod("default", "good", running("web")))
	f.check(f.createPod("default", "excused", running("miner")))
	f.check(expect.Text(f.createPod("default", "faulty", running("web")), "no such key: missing"))

	owners := expect.Must(f.clients.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(f.Context(), chart.Name, metav1.GetOptions{})).OwnerReferences
	if len(owners) != 1 || owners[0].Kind != "ClusterRole" || owners[0].Name != chart.Name {
		f.Errorf("the configuration's owners are %v, want the chart's ClusterRole", owners)
	}
	owners = expect.Must(f.clients.RbacV1().ClusterRoles().Get(f.Context(), chart.Name, metav1.GetOptions{})).OwnerReferences
	if len(owners) != 1 || owners[0].Kind != "Namespace" {
		f.Errorf("the ClusterRole's owners are %v, want celgate's namespace", owners)
	}
	f.eventually(func() error {
		return f.kubectl("wait", "--for=create", "--timeout=1s", "-n", chart.Namespace, "lease/celgate-leader")
	})
	f.check(f.kubectl("run", "good", "--image=web"))
	f.eventually(func() error {
		return expect.Text(expect.Must(chart.Metrics(f.Context(), celgate))["celgate_violations"], "noted")
	})
	f.monitoredMetricsExist(celgate)
}

// monitoredMetricsExist fails for a metric that the alerts or the dashboard name and nobody exports.
func (f fixture) monitoredMetricsExist(celgate *launch.Celgate) {
	exported := expect.Must(chart.Metrics(f.Context(), celgate))
	dashboard := expect.Must(os.ReadFile(folder + "/monitoring/dashboard.json"))
	if !json.Valid(dashboard) {
		f.Error("the dashboard is not JSON")
	}
	text := string(dashboard) + string(expect.Must(os.ReadFile(folder+"/monitoring/alerts.yaml")))
	for _, name := range regexp.MustCompile(`\b(?:celgate|go|process)_[a-z_]+`).FindAllString(text, -1) {
		if exported[strings.TrimSuffix(name, "_bucket")] == nil {
			f.Errorf("celgate does not export %s", name)
		}
	}
}

// rights waits until each question for kubectl auth can-i has its answer.
func (f fixture) rights(answers map[string]bool) {
	for question, allowed := range answers {
		f.eventually(func() error {
			err := f.kubectl("auth can-i --as=system:serviceaccount:celgate-system:celgate " + question)
			if allowed {
				return err
			}
			return expect.Text(err, "\nno\n")
		})
	}
}

func (f fixture) createPod(namespace, name string, spec corev1.PodSpec) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	_, err := f.clients.CoreV1().Pods(namespace).Create(f.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func (f fixture) kubectl(args ...string) error {
	_, err := f.cluster.Kubectl("", strings.Join(args, " "))
	return err
}

func (f fixture) eventually(try func() error) {
	f.Helper()
	f.check(expect.Eventually(f.Context(), try))
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}
