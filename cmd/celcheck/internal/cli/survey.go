package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/celgate/celgate/cmd/celcheck/internal/audit"
	"github.com/celgate/celgate/cmd/celcheck/internal/live"
	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
)

var storedOperations = []string{"CREATE", "UPDATE", "DELETE"}

// survey is what audit and diff share: both judge many objects as one kind of request.
type survey struct {
	cluster *live.Flags
	request simulate.Request
	output  *format
}

func (s *survey) addFlags(command *cobra.Command, namespaceUsage string, formats ...string) {
	flags := command.Flags()
	s.cluster = live.AddFlags(flags)
	s.output = addFormatFlag(command, formats...)
	flags.StringVarP(&s.request.Namespace, "namespace", "n", "", namespaceUsage)
	flags.StringVar(&s.request.Operation, "operation", "CREATE", "judge each object under this `operation`: CREATE, UPDATE (one that changes nothing) or DELETE")
	flags.StringVar(&s.request.User.Username, "user", simulate.DefaultUser, "`name` of the user that policies see")
	flags.StringArrayVar(&s.request.User.Groups, "group", nil, "`name` of a group of that user (repeatable)")
	completeFlag(command, "operation", storedOperations)
}

// run has judge fill a report, and turns that into an exit code.
func (s *survey) run(command *cobra.Command, judge func(*audit.Report) error) error {
	s.cluster.Warnings = command.ErrOrStderr()
	if s.request.Operation = strings.ToUpper(s.request.Operation); !slices.Contains(storedOperations, s.request.Operation) {
		return fmt.Errorf("unknown operation %q: use CREATE, UPDATE or DELETE", s.request.Operation)
	}
	terminal := io.Discard
	if file, ok := command.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		terminal = file
	}
	report := audit.NewReport(s.output.name, command.OutOrStdout(), terminal)
	if err := judge(report); err != nil {
		return err
	}
	failed, err := report.Close()
	if err == nil && failed {
		return errFailed
	}
	return err
}

func (s *survey) stored(report *audit.Report) (*audit.Cluster, error) {
	clients, err := s.cluster.Clients()
	return &audit.Cluster{
		Clients: clients, Namespace: s.request.Namespace, Exempt: s.cluster.Namespace,
		Request: s.request, LookupError: s.cluster.LookupError, Report: report,
	}, err
}
