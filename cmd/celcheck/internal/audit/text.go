package audit

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
)

type textFormat struct{}

func (textFormat) finding(out io.Writer, f Finding) { fmt.Fprintln(out, oneLine(f)) }

func oneLine(f Finding) string {
	return report.Printable(strings.Join(strings.Fields(f.String()), " "))
}

func (textFormat) end(out io.Writer, s *summary) error {
	if len(s.ByPolicy) > 0 {
		fmt.Fprintln(out)
		s.ByPolicy.write(out, "POLICY")
		s.ByNamespace.write(out, "NAMESPACE")
	}
	if len(s.NotApplied) > 0 {
		fmt.Fprintln(out, "not applied, for lack of a binding or of a stored kind that they match:", strings.Join(s.NotApplied, ", "))
	}
	_, err := fmt.Fprintln(out, "objects checked:", s.Objects)
	return err
}

// write makes a table with a column for each outcome that occurred.
func (t tally) write(out io.Writer, title string) {
	var outcomes []Outcome
	for _, counts := range t {
		outcomes = slices.AppendSeq(outcomes, maps.Keys(counts))
	}
	outcomes = slices.Compact(slices.Sorted(slices.Values(outcomes)))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, title)
	for _, outcome := range outcomes {
		fmt.Fprint(table, "\t", strings.ToUpper(string(outcome)))
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprint(table, "\n", report.Printable(cmp.Or(key, "(none)")))
		for _, outcome := range outcomes {
			fmt.Fprint(table, "\t", t[key][outcome])
		}
	}
	fmt.Fprint(table, "\n\n")
	_ = table.Flush() // out keeps the error
}
