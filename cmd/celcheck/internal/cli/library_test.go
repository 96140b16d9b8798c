package cli_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/celgate/celgate/cmd/celcheck/internal/cli"
	"github.com/celgate/celgate/policies/library"
)

const libraryFolder = "../../../../policies/library"

// expectExit runs celcheck, and returns its standard output and standard error.
func expectExit(t *testing.T, code int, args, stdin string) (string, string) {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := cli.Run(strings.Fields(args), strings.NewReader(stdin), &stdout, &stderr); got != code {
		t.Fatalf("celcheck %s: exit code %d, want %d\n%s%s", args, got, code, &stdout, &stderr)
	}
	return stdout.String(), stderr.String()
}

func TestLibraryHasNoLintFinding(t *testing.T) {
	expectExit(t, 0, "--strict "+libraryFolder+"/sets", "")
}

func TestLibraryPassesItsTestsWithFullCoverage(t *testing.T) {
	// One of the tests loads every set, so a policy without cases is a gap too.
	expectExit(t, 0, "test --require-coverage "+libraryFolder+"/tests", "")
}

func TestLibraryManual(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/reference/library.md")
	if err != nil {
		t.Fatal(err)
	}
	entries := library.All()
	list, _ := expectExit(t, 0, "library", "")
	for _, entry := range entries {
		if row := "| `" + entry.Name + "` | " + entry.Description + " |"; !strings.Contains(string(manual), row) {
			t.Errorf("the manual lacks the row %s", row)
		}
		if !regexp.MustCompile(`(?m)^` + entry.Set + ` +` + entry.Name + ` `).MatchString(list) {
			t.Errorf("the list lacks %s", entry.Name)
		}
	}
	examples := regexp.MustCompile(`(?m)^celcheck (library \w[^#\n]*)`).FindAllSubmatch(manual, -1)
	if len(examples) == 0 {
		t.Error("the manual has no example")
	}
	for _, example := range examples {
		printed, _ := expectExit(t, 0, string(example[1]), "")
		expectExit(t, 0, "--strict -", printed)
	}
}

func TestLibraryFitsASite(t *testing.T) {
	for _, form := range []string{"", "--bundle"} {
		printed, _ := expectExit(t, 0, "library require-labels -n guard --exempt kube-public --param require-labels.labels=team,tier "+form, "")
		if strings.Contains(printed, "celgate-system") || strings.Contains(printed, "celgate.dev/policy") != (form == "--bundle") {
			t.Errorf("with %q, got:\n%s", form, printed)
		}
		const eval = "eval --policies - ../../../../examples/pods/allowed.yaml"
		if answer, _ := expectExit(t, 1, eval, printed); !strings.Contains(answer, "set team and tier") {
			t.Errorf("with %q, the answer is:\n%s", form, answer)
		}
	}
}

func TestLibraryRefusesMistakes(t *testing.T) {
	for args, want := range map[string]string{
		"restriced":                    `no policy or set "restriced"; did you mean "restricted"?`,
		"--bundle":                     "name a policy or a set",
		"common":                       "the param allowed-registries.registries needs a value",
		"baseline --action deny":       "must be Deny, Warn or Audit",
		"baseline --exempt a]":         `"a]" cannot be the name of a namespace`,
		"baseline --param labels=a":    "want POLICY.KEY=VALUE",
		"require-labels --param a.b=c": "have no param a.b",
		"require-labels --param require-labels.label=a": `did you mean "require-labels.labels"?`,
		"require-labels --param require-labels.labels=": "needs a value",
	} {
		if stdout, stderr := expectExit(t, 2, "library "+args, ""); stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: got %q and %q, want only the error %q", args, stdout, stderr, want)
		}
	}
}
