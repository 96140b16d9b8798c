package status

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/server/cluster"
)

// String gives a table of the replicas, the ConfigMaps with their problems, and a verdict.
func (s Status) String() string {
	var text strings.Builder
	if len(s.Replicas) > 0 {
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "REPLICA\tROLE\tPOLICIES\tCONFIG")
		for _, r := range s.Replicas {
			role, policies := "follower", "not ready"
			if r.Name == s.Leader {
				role = "leader"
			}
			if r.PolicyHash != "" {
				policies = abbreviated(r.PolicyHash)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", report.Printable(r.Name), role, policies, abbreviated(r.Config.Hash))
		}
		fmt.Fprintln(table)
		_ = table.Flush() // writing to memory cannot fail
	}
	for _, cm := range s.ConfigMaps {
		fmt.Fprintf(&text, "%-9s %s\n", cm.State, report.Printable(cm.Name))
		for line := range strings.Lines(strings.Join(cm.Notes, "\n")) {
			fmt.Fprintf(&text, "%-9s %s\n", "", report.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
	if len(s.ConfigMaps) > 0 {
		text.WriteString("\n")
	}
	for _, line := range s.Expiring {
		fmt.Fprintln(&text, line)
	}
	return text.String() + s.verdict() + "\n"
}

func (s Status) verdict() string {
	switch {
	case len(s.Replicas) == 0:
		return "No replica is running."
	case s.Off():
		return "celgate is turned off: a webhook configuration has the annotation celgate.dev/off."
	case !s.Agree():
		return "The replicas do not agree."
	case s.Has(cluster.StateRejected):
		return "The replicas agree. A rejected ConfigMap's last good version, if any, is in effect."
	case s.Has(cluster.StatePending):
		return "The replicas agree, but the applied policies are not live yet."
	}
	return "The replicas agree, and the applied policies are live."
}

func abbreviated(hash string) string {
	return report.Printable(hash[:min(len(hash), 8)])
}
