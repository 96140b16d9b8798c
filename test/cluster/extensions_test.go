package cluster_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/celgate/celgate/test/internal/expect"
)

// example is the first code block in a language on a page of the manual.
func (f *fixture) example(page, language string) string {
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	f.must(err)
	_, rest, found := strings.Cut(string(text), "```"+language+"\n")
	f.must(want("a block of "+language, found, true))
	block, _, _ := strings.Cut(rest, "\n```")
	return block
}

// audited lists the lines of the audit log that hold all the texts.
func (f *fixture) audited(texts ...string) (lines []string) {
	log, err := os.ReadFile(filepath.Join(controlPlane.Folder, "kube-apiserver.log"))
	f.must(err)
	for line := range strings.Lines(string(log)) {
		holds := strings.HasPrefix(line, `{"kind":"Event"`)
		for _, text := range texts {
			holds = holds && strings.Contains(line, text)
		}
		if holds {
			lines = append(lines, line)
		}
	}
	return lines
}

func (f *fixture) becomesAudited(texts ...string) {
	f.Helper()
	f.eventually(func() error { return want(fmt.Sprint("an audit event with ", texts), f.audited(texts...) != nil, true) })
}

func namespace(name, labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", name, labels)
}

func TestProvenance(t *testing.T) {
	f := newFixture(t)
	f.apply(namespace("audited", ""))
	unseen := validating("unseen", rule("", "v1", "serviceaccounts"), `validations: [{expression: "!has(object.metadata.annotations)"}]`)
	f.setPolicies("provenance", f.example("reference/provenance.md", "yaml"), unseen)
	f.start()
	robot, record := account("audited", "robot", "beep"), f.example("reference/provenance.md", "text")
	f.becomesPatched(robot, record, "metadata", "annotations", "celgate.dev/patches")
	f.becomesAudited(`celgate.dev/patches":"` + record)

	version := func() string {
		f.apply(robot)
		stored, err := f.clients.CoreV1().ServiceAccounts("audited").Get(f.Context(), "robot", metav1.GetOptions{})
		f.must(errors.Join(err, want("the stored record", stored.Annotations["celgate.dev/patches"], record)))
		return stored.ResourceVersion
	}
	f.must(want("the version after applying again", version(), version()))

	f.must(f.celgate.Stop())
	f.start("--provenance=false")
	f.becomesPatched(account("audited", "other", ""), "audited", "metadata", "labels", "team")
	f.becomesPatched(account("audited", "other", ""), nil, "metadata", "annotations")
}

func TestExceptions(t *testing.T) {
	f := newFixture(t)
	f.apply(namespace("monitoring", ""))
	running := func(namespace, image string) string { return strings.Replace(pod(namespace), "web:1", image, 1) }
	agent, excused, exception := running("monitoring", "example.com/agent:1"), refusing("no-host-namespaces", onPods, "refused"), f.example("guides/exceptions.md", "yaml")
	f.setPolicies("rules", excused)
	f.start()
	f.becomesDenied(agent, "refused")

	f.setPolicies("exceptions", exception)
	f.becomesAllowed(agent)
	f.becomesDenied(running("monitoring", "other"), "refused")
	f.becomesDenied(running("default", "example.com/agent:1"), "refused")
	f.becomesAudited(`celgate.dev/exceptions"`, "node-agent", "reads the node")
	f.becomesMeasured(f.celgate, `celgate_exception_uses_total{exception="node-agent"`)

	f.setPolicies("rules", excused, refusing("another", onPods, "still refused"))
	f.becomesDenied(agent, "still refused")
	f.setPolicies("rules", excused)
	f.becomesAllowed(agent)

	// Nothing is written between this change and the expiry.
	expires := time.Now().Add(3 * time.Second).Truncate(time.Second)
	f.setPolicies("exceptions", strings.Replace(exception, "2099-01-31T00:00:00Z", expires.Format(time.RFC3339), 1))
	f.becomesDenied(agent, "refused")
	f.must(want("denied before the expiry", time.Now().Before(expires), false))
}

func TestPodTemplates(t *testing.T) {
	f := newFixture(t)
	workload := func(apiVersion, kind, spec string) func(name string, hostPID bool) string {
		return func(name string, hostPID bool) string {
			restart := map[bool]string{true: "Never", false: "Always"}[apiVersion == "batch/v1"]
			template := fmt.Sprintf("template: {metadata: {labels: {app: web}}, spec: {hostPID: %t, restartPolicy: %s, containers: [{name: web, image: web}]}}", hostPID, restart)
			return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: default}, spec: {%s}}", apiVersion, kind, name, fmt.Sprintf(spec, template))
		}
	}
	const selecting = "selector: {matchLabels: {app: web}}, %s"
	deployment := workload("apps/v1", "Deployment", selecting)
	f.apply(deployment("old", true))
	policy, denial := f.example("guides/pod-templates.md", "yaml"), f.example("guides/pod-templates.md", "text")
	f.setPolicies("templates", policy)
	f.start()
	for _, of := range []func(string, bool) string{
		deployment, workload("apps/v1", "StatefulSet", selecting), workload("apps/v1", "DaemonSet", selecting), workload("apps/v1", "ReplicaSet", selecting),
		workload("v1", "ReplicationController", "%s"), workload("batch/v1", "Job", "%s"), workload("batch/v1", "CronJob", "schedule: '@daily', jobTemplate: {spec: {%s}}"),
	} {
		f.becomesDenied(of("new", true), denial)
		f.becomesAllowed(of("new", false))
	}

	change := func(patch string) error {
		_, err := f.clients.AppsV1().Deployments("default").Patch(f.Context(), "old", types.MergePatchType, []byte(patch), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	const newTemplate = `{"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}`
	f.must(expect.Text(change(newTemplate), denial))
	f.must(change(`{"spec": {"replicas": 0}}`))
	f.delete(deployment("old", true))

	f.setPolicies("templates", policy, mutating("repair", onPods, "Object{spec: Object.spec{hostPID: false}}"))
	f.becomesPatched(deployment("new", true), true, "spec", "template", "spec", "hostPID")
}
