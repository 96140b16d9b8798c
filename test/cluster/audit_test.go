package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
)

// auditedFixture has a namespace, and the rights to audit some resources and to write reports.
func auditedFixture(t *testing.T, namespace string, resources map[string]string) *fixture {
	f := newFixture(t)
	f.apply(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", namespace))
	for _, api := range audit.ReportAPIs {
		resources[api.Resource], resources["cluster"+api.Resource] = api.Group, api.Group
	}
	f.allowGenerating(resources)
	return f
}

func (f *fixture) defineReports(api audit.ReportAPI) {
	for _, definition := range lab.ReportDefinitions(api) {
		f.apply(definition)
		object, client := f.parse(definition, controlPlane.Config)
		f.Cleanup(func() {
			f.must(client.Delete(context.Background(), object.GetName(), metav1.DeleteOptions{}))
			f.must(expect.Eventually(context.Background(), func() error {
				_, err := client.Get(context.Background(), object.GetName(), metav1.GetOptions{})
				return expect.Text(err, "not found")
			}))
		})
	}
}

func (f *fixture) reports(api audit.ReportAPI, namespace string) ([]audit.Report, error) {
	list, err := dynamic.NewForConfigOrDie(controlPlane.Config).Resource(api.ResourceFor(namespace)).Namespace(namespace).List(f.Context(), metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var decoded struct{ Items []audit.Report }
	err = json.Unmarshal(expect.Must(list.MarshalJSON()), &decoded)
	return decoded.Items, err
}

// becomesListedIn waits until a namespace's results are exactly these, each as "policy Kind/name: message".
func (f *fixture) becomesListedIn(api audit.ReportAPI, namespace string, results ...string) (reports []audit.Report) {
	f.Helper()
	f.eventually(func() (err error) {
		reports, err = f.reports(api, namespace)
		var got []string
		for _, report := range reports {
			for _, r := range report.Results {
				got = append(got, r.Policy+" "+path.Join(r.Resources[0].Kind, r.Resources[0].Name)+": "+r.Message)
			}
		}
		return errors.Join(err, want("results", strings.Join(slices.Sorted(slices.Values(got)), "\n"), strings.Join(slices.Sorted(slices.Values(results)), "\n")))
	})
	return reports
}

// auditing is a policy that only audits, in one namespace.
func auditing(name, namespace, rule, spec, bindingSpec string) string {
	return policy("Validating", name, rule, spec,
		"validationActions: [Audit], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "+namespace+"}}}"+bindingSpec)
}

func TestAWorkloadIsReportedOnce(t *testing.T) {
	api := audit.OpenReports
	f := auditedFixture(t, "workloads", map[string]string{"pods": "", "deployments": "apps", "replicasets": "apps"})
	f.startControllers("deployment,replicaset")
	deployment := func(image string) string {
		return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: workloads}, spec: {replicas: 3, strategy: {type: Recreate},
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: "` + image + `"}]}}}}`
	}
	bare := `{apiVersion: v1, kind: Pod, metadata: {name: bare, namespace: workloads}, spec: {containers: [{name: a, image: "a:1"}]}}`
	f.apply(deployment("a") + "\n---\n" + bare)
	const pinned = `validations: [{expression: "object.spec.containers.all(c, c.image.contains(':'))", message: pin it}]`
	annotations := `metadata: {annotations: {celgate.dev/pod-templates: "true", celgate.dev/severity: high, celgate.dev/category: Images, celgate.dev/contact: "#platform"}, `
	f.setPolicies("audited", strings.Replace(auditing("templates", "workloads", onPods, pinned, ""), "metadata: {", annotations, 1), auditing("pods", "workloads", onPods, pinned, ""))
	f.start("--audit")

	// The gauge needs no CRD. A workload kind that celgate may not watch is a problem.
	f.becomesMeasured(f.celgate, `celgate_violations{namespace="workloads",policy="pods"} 1`)
	f.becomesMeasured(f.celgate, `celgate_violations{namespace="workloads",policy="templates"} 1`)
	f.becomesUnwell("are not audited: cannot watch")

	f.defineReports(api)
	failures := []string{"pods Deployment/web: pin it", "templates Deployment/web: in the Pod template: pin it (ask #platform)"}
	report := f.becomesListedIn(api, "workloads", failures...)[0]
	last := report.Results[1]
	f.must(want("the report", fmt.Sprint(report.Summary, last.Source, last.Result, last.Severity, last.Category), "map[error:0 fail:2 pass:2 skip:0 warn:0]celgatefailhighImages"))

	// celcheck reports the same.
	printed, _ := f.tool(celcheck, "audit", "-n", "workloads", "-o", "policyreport").Output() // It exits 1 for a finding.
	f.must(errors.Join(wantText(string(printed), "kind: PolicyReport"), wantText(string(printed), "  fail: 2\n  pass: 2\n")))

	// A new leader writes nothing, and puts back what someone deletes.
	f.must(f.celgate.Stop())
	f.start("--audit")
	f.becomesMeasured(f.celgate, "celgate_audit_current 1")
	time.Sleep(2 * time.Second)
	f.must(want("the version after a restart", f.becomesListedIn(api, "workloads", failures...)[0].ResourceVersion, report.ResourceVersion))
	f.delete(string(expect.Must(json.Marshal(report))))
	f.becomesListedIn(api, "workloads", failures...)

	f.apply(deployment("a:1"))
	f.becomesListedIn(api, "workloads")
	f.becomesMeasured(f.celgate, `celgate_report_writes_total{verb="create"} 1`)
	f.delete(deployment(""))
}

func TestReportsFollowAllThatAVerdictDependsOn(t *testing.T) {
	const in = "followed"
	api := audit.PolicyReports
	f := auditedFixture(t, in, map[string]string{"secrets": ""})
	f.defineReports(api)
	onAccounts := rule("", "v1", "serviceaccounts")
	judging := func(expression string) string {
		return extended(auditing("p", in, onAccounts, fmt.Sprintf(`paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: %q, message: wrong}]`, expression),
			", paramRef: {name: wanted, namespace: celgate-system, parameterNotFoundAction: Allow}"))
	}
	wanted := func(says string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: wanted, namespace: celgate-system}, data: {says: " + says + "}}"
	}
	const a, b = "p ServiceAccount/a: wrong", "p ServiceAccount/b: wrong"
	f.apply(account(in, "a", "one") + "\n---\n" + account(in, "b", "two") + "\n---\n" + wanted("one"))
	f.setPolicies("followed", judging("object.metadata.labels.says == params.data.says"))
	f.start("--audit")
	f.becomesListedIn(api, in, b)

	f.apply(wanted("two"))
	f.becomesListedIn(api, in, a)

	f.setPolicies("followed", judging("!has(namespaceObject.metadata.labels.closed)"))
	f.becomesListedIn(api, in)
	f.patch("{apiVersion: v1, kind: Namespace, metadata: {name: "+in+"}}", `{"metadata":{"labels":{"closed":"yes"}}}`)
	f.becomesListedIn(api, in, a, b)

	f.setPolicies("exception", fmt.Sprintf(`{apiVersion: celgate.dev/v1alpha1, kind: PolicyException, metadata: {name: e}, spec: {policyNames: [p], reason: r,
  expires: %q, matchConditions: [{name: a, expression: "request.name == 'a'"}]}}`, time.Now().Add(8*time.Second).Format(time.RFC3339)))
	f.must(want("excused", f.becomesListedIn(api, in, b)[0].Summary[audit.Skip], 1))
	f.becomesListedIn(api, in, a, b)

	// A change to one object alters the verdict on another.
	f.setPolicies("followed", judging("size(resource.Where('v1', 'serviceaccounts', 'metadata.labels.says', 'dup-' + request.name)) == 0"))
	f.becomesListedIn(api, in)
	f.apply(account(in, "b", "dup-a"))
	f.becomesListedIn(api, in, a)
	f.delete(account(in, "b", ""))
	f.becomesListedIn(api, in)

	// A wildcard reads no Secret, and a policy that names them quotes none.
	f.apply("{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: " + in + "}, stringData: {k: hunter2}}")
	const quoting = `validations: [{expression: "!(object.kind in ['Secret', 'Namespace'])", messageExpression: "string(object.?data.k.orValue('no data'))"}]`
	f.setPolicies("followed", auditing("p", in, rule("", "v1", "secrets"), quoting, ""))
	f.becomesListedIn(api, in, "p Secret/s: (withheld: it may quote a Secret)")
	f.setPolicies("followed", auditing("p", in, rule("", "v1", "*"), quoting+`, matchConditions: [{name: a, expression: "request.?name.orValue('') in ['s', 'followed']"}]`, ""))
	f.becomesListedIn(api, in)
	f.becomesListedIn(api, "", "p Namespace/followed: no data")

	// With both APIs, the reports move to the newer one.
	f.defineReports(audit.OpenReports)
	f.becomesListedIn(audit.OpenReports, "", "p Namespace/followed: no data")
	f.becomesListedIn(api, "")
}
