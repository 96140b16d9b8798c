// Package tutorial_test follows docs/guides/tutorial.md as a reader would.
package tutorial_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

func TestTutorial(t *testing.T) {
	page := expect.Must(os.ReadFile("../../docs/guides/tutorial.md"))
	bin := t.TempDir()
	expect.Must(lab.Run("", "go", "build", "-o", bin, "../../cmd/...", "../playground"))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	shell := terminal{folder: t.TempDir()}
	for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
		switch language, text := block[1], block[2]; {
		case text == "make cluster\n":
			shell.exports = startCluster(t, bin)
		case language == "yaml":
			name, _, _ := strings.Cut(strings.TrimPrefix(text, "# "), "\n")
			if err := os.WriteFile(filepath.Join(shell.folder, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		case language == "console":
			for _, step := range strings.Split(text, "$ ")[1:] {
				command, want, _ := strings.Cut(step, "\n")
				shell.expect(t, command, want)
			}
		}
	}
	if shell.exports == "" {
		t.Error("the tutorial never started a cluster")
	}
}

type terminal struct{ folder, exports string }

// expect repeats a dry run until it gives what the page shows, since a new policy takes a moment to arrive.
func (s terminal) expect(t *testing.T, command, want string) {
	t.Helper()
	var got []byte
	err := wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		run := exec.Command("sh", "-c", s.exports+"\n"+command)
		run.Dir = s.folder
		got, _ = run.CombinedOutput() // The page shows denials too.
		return string(got) == want || !strings.Contains(command, "--dry-run"), nil
	})
	if err != nil || string(got) != want {
		t.Fatalf("$ %s\n%s\nbut the page shows:\n%s", command, got, want)
	}
}

// startCluster runs what make cluster does, and returns the export line that it prints.
func startCluster(t *testing.T, bin string) string {
	playground := exec.Command(filepath.Join(bin, "playground"), filepath.Join(bin, "celgate"), "../../examples")
	playground.Stderr = t.Output()
	stdout := expect.Must(playground.StdoutPipe())
	expect.Must(0, playground.Start())
	t.Cleanup(func() {
		_ = playground.Process.Signal(os.Interrupt)
		_ = playground.Wait()
	})
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if line := strings.TrimSpace(lines.Text()); strings.HasPrefix(line, "export ") {
			return line
		}
	}
	t.Fatal("the cluster did not start")
	return ""
}
