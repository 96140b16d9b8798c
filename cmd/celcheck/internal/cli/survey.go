package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/engine/simulate"
)

var storedOperations = []string{"CREATE", "UPDATE", "DELETE"}

// wholeReports are the formats that count a workload once, and so can be written only at the end.
var wholeReports = map[string]func(io.Writer, *audit.Audit) error{
	"html": func(out io.Writer, a *audit.Audit) error { return report.WriteHTML(out, a.Ledger, a.Summary) },
	"openreports": func(out io.Writer, a *audit.Audit) error {
		return report.WritePolicyReports(out, a.Ledger, audit.OpenReports)
	},
	"policyreport": func(out io.Writer, a *audit.Audit) error {
		return report.WritePolicyReports(out, a.Ledger, audit.PolicyReports)
	},
}

// survey is what audit and diff share: both judge many objects as one kind of request.
type survey struct {
	admissionFlags
	request simulate.Request
	output  *format
}

func (s *survey) addFlags(command *cobra.Command, namespaceUsage string, formats ...string) {
	flags := command.Flags()
	s.admissionFlags.addFlags(command)
	s.output = addFormatFlag(command, formats...)
	flags.StringVarP(&s.request.Namespace, "namespace", "n", "", namespaceUsage)
	flags.StringVar(&s.request.Operation, "operation", "CREATE", "judge each object under this `operation`: CREATE, UPDATE (one that changes nothing) or DELETE")
	flags.StringVar(&s.request.User.Username, "user", simulate.DefaultUser, "`name` of the user that policies see")
	flags.StringArrayVar(&s.request.User.Groups, "group", nil, "`name` of a group of that user (repeatable)")
	completeFlag(command, "operation", storedOperations)
}

// run has judge carry out an audit, writes the report, and turns that into an exit code.
func (s *survey) run(command *cobra.Command, paths []string, judge func(*audit.Audit) error) error {
	s.request.Operation = strings.ToUpper(s.request.Operation)
	if s.request.Operation != "" && !slices.Contains(storedOperations, s.request.Operation) {
		return fmt.Errorf("unknown operation %q: use CREATE, UPDATE or DELETE", s.request.Operation)
	}
	if err := s.open(command.InOrStdin(), paths...); err != nil {
		return err
	}
	terminal := io.Discard
	if file, ok := command.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		terminal = file
	}
	// Progress is a courtesy, so its errors are ignored. The buffer keeps its own first error for the last Flush.
	progress := progressbar.NewOptions(-1, progressbar.OptionSetWriter(terminal), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))
	out := bufio.NewWriter(command.OutOrStdout())
	results := report.Audit{Writer: report.NewWriter(s.output.name, "findings", out)}
	whole := wholeReports[s.output.name]
	run := audit.New(s.request, func(findings []audit.Finding) {
		for _, f := range findings {
			if whole == nil {
				results.Add(f)
			}
		}
		if out.Buffered() > 0 {
			_, _ = progress.Clear(), out.Flush()
		}
		_ = progress.Add(1)
	})
	finish := func() error { return results.Close(run.Summary) }
	if whole != nil {
		run.Ledger, finish = audit.NewLedger(), func() error { return whole(out, run) }
	}
	err := judge(run)
	_ = progress.Clear()
	s.sayPassedOver(command.ErrOrStderr())
	if err != nil {
		return err
	}
	if err := errors.Join(finish(), out.Flush(), run.Summary.Err()); err != nil || !run.Summary.Failed {
		return err
	}
	return errFailed
}
