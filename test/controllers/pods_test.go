package controllers_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/test/internal/expect"
)

func (n namespace) list(args string) (objects []map[string]any) {
	var list unstructured.UnstructuredList
	expect.Must(0, list.UnmarshalJSON([]byte(n.do("", "get --output json "+args))))
	for _, item := range list.Items {
		objects = append(objects, item.Object)
	}
	return objects
}

// drawn matches what is different on every run: uids, times, and the hashes and suffixes that end a name.
var uids, drawn = regexp.MustCompile(`[0-9a-f-]{36}`), regexp.MustCompile(`"(resourceVersion|creationTimestamp)": "[^"]*",|["-][bcdfghjklmnpqrstvwxz2456789]{5,10}\b`)

func withoutDrawn(pod map[string]any) string {
	text := drawn.ReplaceAllString(uids.ReplaceAllString(string(expect.Must(json.MarshalIndent(pod, "", " "))), ""), "")
	return regexp.MustCompile(`\n *\n`).ReplaceAllString(text, "\n")
}

func TestThePodOfATemplateIsTheOneThatItsControllerCreates(t *testing.T) {
	n := newNamespace(t, "templates")
	n.do("", "create -f testdata/workloads.yaml")
	podKind := expect.Must(kinds.Builtin().Kind(t.Context(), schema.GroupVersionKind{Version: "v1", Kind: "Pod"}))
	for _, w := range []*kinds.Workload{kinds.Deployment, kinds.DaemonSet, kinds.StatefulSet, kinds.Job, kinds.ReplicationController} {
		name := strings.ToLower(w.Kind)
		n.await("get pods --selector app="+name, name+"-")
		decoded, _, err := podKind.Decode(w.Pod(n.list(w.Resource)[0]))
		filled := kinds.WithPlugins(expect.Must(decoded, err), func(kind schema.GroupVersionKind, _ string) []map[string]any { return n.list(kind.Kind) })
		ours := podKind.Created(kinds.Identified(podKind.Converted(filled), time.Now()))
		if diff := cmp.Diff(withoutDrawn(n.list("pods --selector app=" + name)[0]), withoutDrawn(ours)); diff != "" {
			t.Errorf("%s (-cluster +ours):\n%s", w.Kind, diff)
		}
	}
}
