package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/celgate/celgate/server/status"
	"github.com/celgate/celgate/server/store"
)

// Status gives a table of the replicas, the ConfigMaps with their problems, and a verdict.
func Status(s status.Status) string {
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
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", Printable(r.Name), role, policies, abbreviated(r.Config.Hash))
		}
		fmt.Fprintln(table)
		_ = table.Flush() // Writing to memory cannot fail.
	}
	for _, cm := range s.ConfigMaps {
		fmt.Fprintf(&text, "%-9s %s\n", cm.State, Printable(cm.Name))
		for _, problem := range cm.Problems {
			for line := range strings.SplitSeq(problem.Message, "\n") {
				fmt.Fprintf(&text, "%-9s %s\n", "", Printable(line))
			}
		}
	}
	if len(s.ConfigMaps) > 0 {
		text.WriteString("\n")
	}
	for _, problem := range s.Problems {
		fmt.Fprintf(&text, "%-9s %s\n", "problem", Printable(problem))
	}
	for _, line := range s.Expiring {
		fmt.Fprintln(&text, line)
	}
	return text.String() + statusVerdict(s) + "\n"
}

func statusVerdict(s status.Status) string {
	switch {
	case len(s.Replicas) == 0:
		return "No replica is running."
	case s.Off():
		return "celgate is turned off: a webhook configuration has the annotation celgate.dev/off."
	case !s.Agree():
		return "The replicas do not agree."
	case s.Has(store.Rejected):
		return "The replicas agree. A rejected ConfigMap's last good version, if any, is in effect."
	case s.Has(store.Pending):
		return "The replicas agree, but the applied policies are not live yet."
	case s.LacksParams():
		return "The replicas agree, but a policy lacks its params."
	case len(s.Problems) > 0:
		return "The replicas agree, but not all is well."
	}
	return "The replicas agree, and the applied policies are live."
}

func abbreviated(hash string) string {
	return Printable(hash[:min(len(hash), 8)])
}
