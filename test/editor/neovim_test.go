// Package editor_test runs celcheck lsp under a real client, set up as the manual says.
package editor_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
)

func TestNeovim(t *testing.T) {
	folder, session := t.TempDir(), expect.Must(filepath.Abs("testdata/session.lua"))
	setup := regexp.MustCompile("(?s)```lua\n(.*?)```").FindSubmatch(expect.Must(os.ReadFile("../../docs/guides/editors.md")))[1]
	policy := expect.Must(os.ReadFile("testdata/policy.yaml"))
	expect.Must(lab.Run("", "go", "build", "-o", folder, "../../cmd/celcheck"))
	t.Chdir(folder)
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("XDG_STATE_HOME", folder)
	expect.Must(0, errors.Join(os.WriteFile("init.lua", setup, 0o644), os.WriteFile("policy.yaml", policy, 0o644), os.WriteFile(".celcheck.yaml", nil, 0o644)))

	output, err := lab.Run("", expect.Must(lab.Neovim(t.Context())), "--headless", "-n", "-i", "NONE", "-u", "init.lua", "-l", session)
	if err != nil {
		t.Fatal(err)
	}
	if err := expect.Text(output,
		"warning at hostPid: unknown-field\n", "after the fix: 0 diagnostics, and !has(variables.spec.hostPID)\n",
		"hover: hostPID: a boolean", "definition: line 9\n", "while typing: an error, and hostNetwork is offered\n", "exit code 0\n",
	); err != nil {
		t.Error(err)
	}
}
