package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/server/status"
	"github.com/celgate/celgate/server/store"
)

const statusInterval = 500 * time.Millisecond

type statusOptions struct {
	cluster clusterFlags
	name    string
	wait    bool
	timeout time.Duration
}

func statusCommand() *cobra.Command {
	var options statusOptions
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what the replicas in a cluster are running",
		Long: `Show celgate's replicas, whether they agree, their problems, and each policy ConfigMap as live, pending or rejected.

The exit code is 0 when the applied policies are live on every replica and there is no problem, 1 otherwise, and 2 when the cluster could not be read.`,
		Example: "  kubectl apply -f policies.yaml && celcheck status --wait",
		Args:    cobra.NoArgs,
		RunE:    options.run,
	}
	options.cluster.add(command.Flags())
	command.Flags().StringVar(&options.name, "celgate-name", "celgate", "celgate's own --`name`")
	command.Flags().BoolVar(&options.wait, "wait", false, "wait until the applied policies are live everywhere, or one is rejected")
	command.Flags().DurationVar(&options.timeout, "timeout", 2*time.Minute, "`time` after which --wait gives up")
	return command
}

func (o *statusOptions) run(command *cobra.Command, _ []string) error {
	live, err := o.cluster.open(command)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(o.timeout); ; time.Sleep(statusInterval) {
		current, err := status.Read(command.Context(), live.Clients, live.namespace, o.name)
		if err != nil {
			return err
		}
		if o.wait && !current.Well() && !current.Has(store.Rejected) && time.Now().Before(deadline) {
			continue
		}
		fmt.Fprint(command.OutOrStdout(), report.Status(current))
		if !current.Well() {
			return errFailed
		}
		return nil
	}
}
