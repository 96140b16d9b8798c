package report_test

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/engine/simulate"
)

// rendered gives the body of a page after its script has run in headless Chromium, up to that script.
func rendered(t *testing.T, url string) string {
	browser, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Skip("this needs Chromium, on the PATH or in $CHROMIUM")
	}
	flags := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom")
	if os.Geteuid() == 0 { // Chromium does not start as root with its sandbox.
		flags = append(flags, "--no-sandbox")
	}
	page, err := exec.CommandContext(t.Context(), browser, append(flags, "--user-data-dir="+t.TempDir(), url)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	_, body, _ := strings.Cut(string(page), "<body>")
	body, _, _ = strings.Cut(body, "<script>")
	return body
}

func TestThePageShowsFindingsAsText(t *testing.T) {
	const markup = `</script><img src=x onerror="document.body.remove()"><!--`
	ledger := audit.NewLedger()
	for name, message := range map[string]string{"web": "pin the image", "odd": markup, "good": ""} {
		v := audit.Verdict{Object: audit.Reference{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: name}, Notes: engine.Notes{Ran: []string{"pinned"}}}
		if message != "" {
			v.Findings = []audit.Finding{{Outcome: simulate.Denied, Policy: "pinned", Message: message}}
		}
		ledger.Put(v)
	}
	var page bytes.Buffer
	file := filepath.Join(t.TempDir(), "audit.html")
	if err := cmp.Or(report.WriteHTML(&page, ledger, audit.Summary{NotListed: map[string]string{"secrets": markup}}), os.WriteFile(file, page.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	const escaped = `&lt;/script&gt;&lt;img src=x onerror="document.body.remove()"&gt;&lt;!--`
	whole := rendered(t, "file://"+file)
	for _, want := range []string{"<b>3</b>objects", "<b>2</b>checks failed", "<b>1</b>passed", "2 of 2 findings", "By severity", "<td>" + escaped, "Could not list secrets: " + escaped} {
		if !strings.Contains(whole, want) {
			t.Errorf("the page lacks %s:\n%s", want, whole)
		}
	}
	if filtered := rendered(t, "file://"+file+"#filter=IMAGE+web"); !strings.Contains(filtered, "1 of 2 findings") || strings.Contains(filtered, "Pod odd") {
		t.Errorf("the filter shows:\n%s", filtered)
	}
}
