package podsecurity_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/policy"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/library"
	"github.com/celgate/celgate/test/internal/podsecurity"
)

const (
	seed, pods = 1, 20_000
	// enough is how many Pods must pass, and how many must fail, each control.
	enough = 200
)

// controls names our policy for each of upstream's checks.
var controls = map[policy.CheckID]string{
	"allowPrivilegeEscalation":   "restricted-privilege-escalation",
	"appArmorProfile":            "baseline-apparmor",
	"capabilities_baseline":      "baseline-capabilities",
	"capabilities_restricted":    "restricted-capabilities",
	"hostNamespaces":             "baseline-host-namespaces",
	"hostPathVolumes":            "baseline-host-path",
	"hostPorts":                  "baseline-host-ports",
	"hostProbesAndHostLifecycle": "baseline-host-probes",
	"privileged":                 "baseline-privileged",
	"procMount":                  "baseline-proc-mount",
	"procMount_restricted":       "restricted-proc-mount",
	"restrictedVolumes":          "restricted-volume-types",
	"runAsNonRoot":               "restricted-run-as-non-root",
	"runAsUser":                  "restricted-run-as-user",
	"seLinuxOptions":             "baseline-selinux",
	"seccompProfile_baseline":    "baseline-seccomp",
	"seccompProfile_restricted":  "restricted-seccomp",
	"sysctls":                    "baseline-sysctls",
	"windowsHostProcess":         "baseline-host-process",
}

func TestEachCheckHasAPolicyAtItsLevel(t *testing.T) {
	var ours, theirs []string
	for _, entry := range standards(t) {
		ours = append(ours, entry.Set+"/"+entry.Name)
	}
	for _, check := range policy.DefaultChecks() {
		theirs = append(theirs, fmt.Sprint(check.Level, "/", controls[check.ID]))
	}
	if slices.Sort(ours); !slices.Equal(ours, slices.Sorted(slices.Values(theirs))) {
		t.Errorf("the library has %v, and upstream's checks need %v", ours, theirs)
	}
}

func TestEachControlGivesUpstreamsVerdict(t *testing.T) {
	ours, checks := newEngine(t), policy.DefaultChecks()
	failed, clean := map[policy.CheckID]int{}, 0
	for _, pod := range podsecurity.Pods(seed, pods) {
		denied := deniedBy(t, ours, pod)
		if len(denied) == 0 {
			clean++
		}
		for _, check := range checks {
			newest := check.Versions[len(check.Versions)-1]
			want := newest.CheckPod(&pod.ObjectMeta, &pod.Spec)
			if message, got := denied[controls[check.ID]]; got == want.Allowed {
				t.Fatalf("%s says %q, and upstream says %+v, of %s", controls[check.ID], message, want, encode(t, pod))
			}
			if !want.Allowed {
				failed[check.ID]++
			}
		}
	}
	for _, check := range checks {
		if n := failed[check.ID]; n < enough || pods-n < enough {
			t.Errorf("%d of %d Pods fail %s: too few on one side to compare", n, pods, check.ID)
		}
	}
	t.Logf("%d of %d Pods pass every control; failures by control: %v", clean, pods, failed)
}

func standards(t *testing.T) []library.Entry {
	t.Helper()
	entries, err := library.Select("restricted")
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func newEngine(t *testing.T) *engine.Engine {
	t.Helper()
	rendered, err := library.Render(standards(t), library.Site{})
	if err != nil {
		t.Fatal(err)
	}
	loaded := new(policies.Loader).Load([]policies.Source{{Name: "restricted", Data: []byte(rendered.Policies)}})
	if err := loaded.Err(); err != nil {
		t.Fatal(err)
	}
	world, err := simulate.Files(nil)
	if err != nil {
		t.Fatal(err)
	}
	return engine.New(loaded.Set, world, engine.Settings{})
}

// deniedBy gives a message for each policy that denies the Pod. An error in an expression is no verdict.
func deniedBy(t *testing.T, e *engine.Engine, pod *corev1.Pod) map[string]string {
	t.Helper()
	request, err := engine.Decode(fmt.Appendf(nil, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "1", "operation": "CREATE", "namespace": "default", "name": %q, "object": %s,
		"kind": {"version": "v1", "kind": "Pod"}, "resource": {"version": "v1", "resource": "pods"}}}`, pod.Name, encode(t, pod)))
	if err != nil {
		t.Fatal(err)
	}
	defer request.Release()
	decision, err := e.Validate(t.Context(), request, engine.AllPolicies)
	if err != nil {
		t.Fatal(err)
	}
	denied := map[string]string{}
	for _, failure := range decision.Failures {
		if failure.Errored || failure.Effect != engine.Denied {
			t.Fatalf("%+v, for %s", failure, encode(t, pod))
		}
		denied[failure.Policy] = failure.ClientMessage()
	}
	return denied
}

func encode(t *testing.T, pod *corev1.Pod) []byte {
	t.Helper()
	encoded, err := json.Marshal(pod)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}
