package inputs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celgate/celgate/cmd/celcheck/internal/inputs"
	"github.com/celgate/celgate/policies"
)

func TestALargeFileReadsAsAWhole(t *testing.T) {
	for name, form := range map[string]string{
		"YAML":           "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: c%d}\r\n--- # next\r\n",
		"JSON lines":     `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c%d"}}` + "\n",
		"JSON on a line": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c%d"}}`,
	} {
		var text strings.Builder
		for i := range 3000 {
			fmt.Fprintf(&text, form, i)
		}
		text.WriteString(`{"kind": "Pod"}`)
		want, findings := policies.ReadObjects([]policies.Source{{Name: "<stdin>", Data: []byte(text.String())}})
		got, err := inputs.ReadManifests([]string{"-"}, strings.NewReader(text.String()))
		if diff := cmp.Diff(want, got); diff != "" || len(got) != 3000 {
			t.Errorf("%s: %d objects: %.1000s", name, len(got), diff)
		}
		if err == nil || err.Error() != findings[0].String() {
			t.Errorf("%s: got error %v, want %s", name, err, findings[0])
		}
	}
}
