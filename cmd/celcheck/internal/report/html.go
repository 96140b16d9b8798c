package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/policies"
)

//go:embed audit.html
var auditPage string

// pageData is what the page's script shows. It reaches the page as JSON, and the script writes it only as text.
type pageData struct {
	Objects    int                   `json:"objects"`
	Counts     map[audit.Status]int  `json:"counts"`
	Problems   []string              `json:"problems"`
	Policies   map[string]pagePolicy `json:"policies"`
	Findings   []pageFinding         `json:"findings"`
	Severities []string              `json:"severities"`
}

type pagePolicy struct {
	Severity    string `json:"severity"`
	Category    string `json:"category"`
	Description string `json:"description"`
	Link        string `json:"link"`
	Contact     string `json:"contact"`
}

type pageFinding struct {
	Policy    string `json:"policy"`
	Namespace string `json:"namespace"`
	Object    string `json:"object"`
	Outcome   string `json:"outcome"`
	Message   string `json:"message"`
}

// WriteHTML writes one page that needs no other file and no network.
func WriteHTML(out io.Writer, ledger *audit.Ledger, summary audit.Summary) error {
	const unrated = "unrated"
	data := pageData{Counts: map[audit.Status]int{}, Policies: map[string]pagePolicy{}, Findings: []pageFinding{}, Severities: append(slices.Clone(policies.Severities), unrated)}
	for _, namespace := range ledger.Namespaces() {
		for _, s := range ledger.Subjects(namespace) {
			data.Objects++
			for _, e := range s.Entries {
				data.Counts[e.Status]++
				if !e.IsListed() {
					continue
				}
				p, name := ledger.Policy(e.Policy), cmp.Or(e.Policy, audit.NoPolicy)
				data.Policies[name] = pagePolicy{
					cmp.Or(p.Severity(), unrated), p.Category(), p.Annotations["kubernetes.io/description"], p.Annotations[policies.LinkAnnotation], p.Annotations[policies.ContactAnnotation],
				}
				data.Findings = append(data.Findings, pageFinding{name, cmp.Or(namespace, "(cluster)"), s.Kind + " " + s.Name, string(e.Outcome), strings.TrimSuffix(s.Message(e), p.Help())})
			}
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(summary.NotListed)) {
		data.Problems = append(data.Problems, "Could not list "+resource+": "+summary.NotListed[resource])
	}
	page, err := template.New("audit").Parse(auditPage)
	if err != nil {
		return err
	}
	return page.Execute(out, data)
}
