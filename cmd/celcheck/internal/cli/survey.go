package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/celgate/celgate/cmd/celcheck/internal/audit"
	"github.com/celgate/celgate/cmd/celcheck/internal/live"
	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/policies"
)

// survey is what audit and diff share: both judge many objects as one kind of request.
type survey struct {
	cluster *live.Flags
	request simulate.Request
	output  string
}

func (s *survey) addFlags(command *cobra.Command, namespaceUsage string) {
	flags := command.Flags()
	s.cluster = live.AddFlags(flags)
	flags.StringVarP(&s.output, "output", "o", "text", "`format` of the report: "+strings.Join(audit.Formats, ", "))
	flags.StringVarP(&s.request.Namespace, "namespace", "n", "", namespaceUsage)
	flags.StringVar(&s.request.Operation, "operation", "CREATE", "judge each object under this `operation`: CREATE, UPDATE (one that changes nothing) or DELETE")
	flags.StringVar(&s.request.User.Username, "user", simulate.DefaultUser, "`name` of the user that policies see")
	flags.StringArrayVar(&s.request.User.Groups, "group", nil, "`name` of a group of that user (repeatable)")
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(audit.Formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// run has judge fill a report, and turns that into an exit code.
func (s *survey) run(command *cobra.Command, judge func(*audit.Report) error) error {
	s.cluster.Warnings = command.ErrOrStderr()
	switch s.request.Operation = strings.ToUpper(s.request.Operation); s.request.Operation {
	case "CREATE", "UPDATE", "DELETE":
	default:
		return fmt.Errorf("unknown operation %q: use CREATE, UPDATE or DELETE", s.request.Operation)
	}
	terminal := io.Discard
	if file, ok := command.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		terminal = file
	}
	report, err := audit.NewReport(s.output, command.OutOrStdout(), terminal)
	if err != nil {
		return err
	}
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

func (*survey) load(command *cobra.Command, paths ...string) (*policies.Loaded, error) {
	sources, err := policies.ReadPaths(paths, command.InOrStdin())
	if err != nil {
		return nil, err
	}
	loaded := new(policies.Loader).Load(sources)
	return loaded, loaded.Err()
}
