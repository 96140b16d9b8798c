package audit

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies/object"
)

// verdictOn takes objects as "apiVersion Kind name". The policy p has run, and has failed if there is a message.
func verdictOn(own, owner, message string) Verdict {
	parts := strings.Fields(own)
	metadata := object.Map{"name": parts[2], "namespace": "n", "labels": object.Map{"pod-template-hash": "abc"}}
	if o := strings.Fields(owner); len(o) > 0 {
		metadata["ownerReferences"] = []any{object.Map{"apiVersion": o[0], "kind": o[1], "name": o[2], "controller": true}}
	}
	content := object.Map{"apiVersion": parts[0], "kind": parts[1], "metadata": metadata}
	v := Verdict{Object: referenceTo(content), UID: own, Notes: engine.Notes{Ran: []string{"p"}}, owners: ownersOf(&unstructured.Unstructured{Object: content})}
	if message != "" {
		v.Findings = []Finding{{Outcome: simulate.Denied, Policy: "p", Message: message}}
	}
	return v
}

func TestAWorkloadIsOneSubject(t *testing.T) {
	l := NewLedger()
	for _, v := range [][3]string{
		{"apps/v1 Deployment web", "", ""},
		{"v1 Pod web-abc-1", "apps/v1 ReplicaSet web-abc", "web-abc-1 is old"},
		{"v1 Pod web-abc-2", "apps/v1 ReplicaSet web-abc", "web-abc-2 is old"},
		{"apps/v1 ReplicaSet canary-abc", "argoproj.io/v1alpha1 Rollout canary", "in its template"},
		{"v1 Pod canary-abc-1", "apps/v1 ReplicaSet canary-abc", "in the Pod"},
		{"v1 Pod nightly-1", "batch/v1 Job nightly-29900000", "late\x1e"},
		{"v1 Pod backup-1", "batch/v1 Job backup-20260101", ""},
		{"v1 Pod static", "v1 Node node", "static is bare"},
		{"v1 Pod loop", "v1 Pod loop", "it owns itself"},
	} {
		l.Put(verdictOn(v[0], v[1], v[2]))
	}
	var got []string
	for _, s := range l.Subjects("n") {
		for _, e := range s.Entries {
			got = append(got, fmt.Sprintf("%s %s %s: %s", s.Kind, s.Name, e.Status, s.Message(e)))
		}
	}
	want := []string{
		"CronJob nightly fail: late ", "Deployment web fail: web-abc-1 is old", "Job backup-20260101 pass: ",
		"Pod loop fail: it owns itself", "Pod static fail: static is bare", "Rollout canary fail: in its template",
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestLargeReportsAreSplitAndChangeOneAtATime(t *testing.T) {
	const pods = 3000
	l := NewLedger()
	for i := range pods {
		l.Put(verdictOn(fmt.Sprint("v1 Pod p", i), "", strings.Repeat("long ", 1000)))
	}
	encoded := func(limit int) (texts []string, failed, listed int) {
		for report := range l.Reports(OpenReports, "celgate", "n", l.Subjects("n"), limit) {
			text, _ := json.Marshal(report)
			if len(text) > 2*reportBytes {
				t.Errorf("%s has %d bytes", report.Name, len(text))
			}
			texts, failed, listed = append(texts, string(text)), failed+report.Summary[Fail], listed+len(report.Results)
		}
		return texts, failed, listed
	}
	before, failed, listed := encoded(math.MaxInt)
	if failed != pods || listed != pods {
		t.Errorf("%d reports count %d and list %d", len(before), failed, listed)
	}
	if mended := verdictOn("v1 Pod p7", "", ""); !l.Put(mended) || l.Put(mended) {
		t.Error("only the first of two equal verdicts is a change")
	}
	after, _, _ := encoded(math.MaxInt)
	if changed := slices.DeleteFunc(after, func(text string) bool { return slices.Contains(before, text) }); len(changed) != 1 {
		t.Errorf("%d reports changed", len(changed))
	}
	if texts, failed, listed := encoded(10); failed != pods-1 || listed != 10 || !strings.Contains(texts[0], `"celgate.dev/unlisted":"2989"`) {
		t.Errorf("under a limit, the reports count %d and list %d", failed, listed)
	}
}
