package lint

import (
	"net/netip"
	"net/url"

	"github.com/blang/semver/v4"
	"github.com/google/cel-go/common/ast"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
)

// invalidLiteral finds a constant that its function cannot read. The compiler checks only durations, timestamps and regular expressions.
func invalidLiteral(g *group) []advice { return g.invalidLiterals }

var literalForms = map[string]struct {
	parse   func(string) error
	example string
}{
	"quantity": {errorOf(resource.ParseQuantity), "512Mi, 1G or 100m"},
	"ip":       {errorOf(netip.ParseAddr), "10.0.0.1"},
	"cidr":     {errorOf(netip.ParsePrefix), "10.0.0.0/8"},
	"url":      {errorOf(url.ParseRequestURI), "https://example.com"},
	"semver":   {errorOf(semver.Parse), "1.2.3"},
}

func errorOf[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

func (w *walker) checkLiteral(function string, args []ast.Expr, values []value) {
	form, known := literalForms[function]
	if !known || len(values) != 1 {
		return
	}
	// The default of orValue() reaches the function too, unless a test keeps it away, as one of '' usually does.
	for _, written := range sets.List(values[0].texts()) {
		if form.parse(written) != nil && (written != "" || values[0].constant != nil) {
			w.invalidLiterals = append(w.invalidLiterals, adviceAt(w.at(args[0].ID()), "%s() cannot read %q, so this is an error; write it like %s", function, written, form.example))
		}
	}
}
