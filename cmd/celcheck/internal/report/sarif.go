package report

import (
	"cmp"
	"io"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// sarifWriter writes SARIF 2.1.0, which code-scanning services show beside the lines of a change.
type sarifWriter struct {
	out            io.Writer
	rules, results []object.Map
}

var sarifLevels = map[policies.Severity]string{policies.Error: "error", policies.Warning: "warning", policies.Info: "note"}

func (w *sarifWriter) Add(r Result) {
	for _, f := range r.Findings {
		id := cmp.Or(f.Rule, string(f.Type))
		if !slices.ContainsFunc(w.rules, func(rule object.Map) bool { return rule["id"] == id }) {
			w.rules = append(w.rules, object.Map{"id": id})
		}
		message := f.Message
		if subject := cmp.Or(f.Field, r.Name); subject != "" {
			message = subject + ": " + message
		}
		w.results = append(w.results, object.Map{
			"ruleId": id, "level": sarifLevels[f.Severity], "message": object.Map{"text": message},
			"locations": []object.Map{{"physicalLocation": object.Map{
				"artifactLocation": object.Map{"uri": fileURI(r.Position.File)},
				"region":           object.Map{"startLine": r.Position.Line, "startColumn": r.Position.Column},
			}}},
		})
	}
}

func (w *sarifWriter) Close(Summary) error {
	return json.MarshalEncode(jsontext.NewEncoder(w.out, jsonOptions), object.Map{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object.Map{{
			"tool":       object.Map{"driver": object.Map{"name": "celcheck", "version": Version(), "rules": w.rules}},
			"columnKind": "unicodeCodePoints", "results": w.results,
		}},
	}, json.Deterministic(true))
}

func fileURI(name string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(name))}
	if filepath.IsAbs(name) {
		uri.Scheme = "file"
	}
	return uri.String()
}
