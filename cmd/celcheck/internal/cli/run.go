// Package cli is celcheck's commands, flags and exit codes.
package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
)

const (
	exitClean       = 0
	exitFailed      = 1
	exitCouldNotRun = 2
)

// errFailed is how a command says that it ran, and has reported what is wrong.
var errFailed = errors.New("the check failed")

// Run runs celcheck and returns its exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := checkCommand()
	root.AddCommand(evalCommand(), testCommand(), initCommand(), auditCommand(), diffCommand(), bundleCommand(), importCommand(), libraryCommand(), statusCommand())
	root.Version = report.Version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(append([]string{}, args...)) // cobra would take nil for os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.Execute(); {
	case err == nil:
		return exitClean
	case errors.Is(err, errFailed):
		return exitFailed
	default:
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintln(stderr, "celcheck:", report.Printable(line))
		}
		return exitCouldNotRun
	}
}
