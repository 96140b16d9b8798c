package report

import (
	"cmp"
	"io"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/celgate/celgate/policies"
)

// writeSARIF writes SARIF 2.1.0, which code-scanning services show beside the lines of a change.
func writeSARIF(out io.Writer, findings []policies.Finding) error {
	type object = map[string]any
	var ruleIDs []string
	var rules, results []object
	for _, f := range findings {
		id := cmp.Or(f.Rule, string(f.Type))
		if !slices.Contains(ruleIDs, id) {
			ruleIDs, rules = append(ruleIDs, id), append(rules, object{"id": id})
		}
		message := f.Message
		if f.Field != "" {
			message = f.Field + ": " + message
		}
		results = append(results, object{
			"ruleId": id, "level": f.Severity, "message": object{"text": message},
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": fileURI(f.File)},
				"region":           object{"startLine": f.Line, "startColumn": f.Column},
			}}},
		})
	}
	return JSON(out, object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{
			"tool":       object{"driver": object{"name": "celcheck", "version": Version(), "rules": rules}},
			"columnKind": "unicodeCodePoints", "results": results,
		}},
	})
}

func fileURI(name string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(name))}
	if filepath.IsAbs(name) {
		uri.Scheme = "file"
	}
	return uri.String()
}
