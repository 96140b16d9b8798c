package report

import (
	"fmt"
	"io"
	"math"

	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/engine/audit"
)

// WritePolicyReports writes the reports that celgate --audit would keep, as YAML documents.
// Their names differ from celgate's, so that applying them starts no fight.
func WritePolicyReports(out io.Writer, ledger *audit.Ledger, api audit.ReportAPI) error {
	for _, namespace := range ledger.Namespaces() {
		for report := range ledger.Reports(api, "celcheck", namespace, ledger.Subjects(namespace), math.MaxInt) {
			if err := WriteDocument(out, report); err != nil {
				return err
			}
		}
	}
	return nil
}

// WriteDocument adds a Kubernetes object to a stream of YAML documents.
func WriteDocument(out io.Writer, document any) error {
	text, err := yaml.Marshal(document)
	if err == nil {
		_, err = fmt.Fprintf(out, "---\n%s", text)
	}
	return err
}
