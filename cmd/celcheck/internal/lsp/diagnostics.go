package lsp

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies"
)

// problem is a finding, and the text that it is about. word is that text without any quotes.
type problem struct {
	policies.Finding
	whole, word span
}

// maxProblems is more than anyone reads, and keeps a file of nothing but errors from stalling the editor.
const maxProblems = 1000

func (d *document) setFindings(findings []policies.Finding) {
	d.index()
	d.problems = nil
	for _, f := range findings {
		if f.File == d.name() && f.Line <= len(d.lines) && len(d.problems) < maxProblems {
			start := d.lines[f.Line-1]
			whole, word := extent(f)
			d.problems = append(d.problems, problem{f, span{start + whole.start, start + whole.end}, span{start + word.start, start + word.end}})
		}
	}
}

var (
	undeclared = regexp.MustCompile(`undeclared reference to '([^']*)'`)
	celToken   = regexp.MustCompile(`^(\w+|[-+*/%<>=!&|?:]+|.)`)
	yamlToken  = regexp.MustCompile(`^([^\s,:\[\]{}#]|:[^\s]|[ ][^\s#])+|^.`)
	meant      = regexp.MustCompile(`did you mean "([^"]*)"\?`)
)

// extent finds, within a finding's line, the name, literal or operator at which it points.
func extent(f policies.Finding) (whole, word span) {
	line, at := f.SourceLine, f.SourceOffset
	inCEL := strings.HasSuffix(f.Field, "xpression") && f.Type != field.ErrorTypeForbidden
	// cel-go points at the bracket of a call, and at the dot of a field.
	if name := undeclared.FindStringSubmatch(f.Message); name != nil && strings.HasSuffix(line[:at], name[1]) {
		return span{at - len(name[1]), at}, span{at - len(name[1]), at}
	}
	if inCEL && strings.HasPrefix(line[at:], ".") {
		at += len(line[at:]) - len(strings.TrimLeft(line[at:], ".?"))
	}
	// A string of CEL has its quotes doubled or escaped when YAML's are the same.
	for _, quote := range []string{`''`, `\"`, `'`, `"`} {
		if rest, quoted := strings.CutPrefix(line[at:], quote); quoted && strings.Contains(rest, quote) {
			word = span{at + len(quote), at + len(quote) + strings.Index(rest, quote)}
			return span{at, word.end + len(quote)}, word
		}
	}
	token := yamlToken
	if inCEL {
		token = celToken
	}
	whole = span{at, at + len(token.FindString(line[at:]))}
	return whole, whole
}

var severities = map[policies.Severity]protocol.DiagnosticSeverity{
	policies.Error: protocol.DiagnosticSeverityError, policies.Warning: protocol.DiagnosticSeverityWarning, policies.Info: protocol.DiagnosticSeverityInformation,
}

func (d *document) diagnostic(p problem) protocol.Diagnostic {
	diagnostic := protocol.Diagnostic{Range: d.rangeOf(p.whole), Severity: severities[p.Severity], Source: protocol.NewOptional("celcheck"), Message: protocol.String(p.Message)}
	if p.Rule != "" {
		diagnostic.Code = protocol.String(p.Rule)
	}
	return diagnostic
}

func (d *document) diagnostics() []protocol.Diagnostic {
	all := make([]protocol.Diagnostic, len(d.problems))
	for i, p := range d.problems {
		all[i] = d.diagnostic(p)
	}
	return all
}

// CodeAction offers the spelling that a message suggests.
func (s *server) CodeAction(_ context.Context, params *protocol.CodeActionParams) ([]protocol.CommandOrCodeAction, error) {
	actions := []protocol.CommandOrCodeAction{}
	d := s.open[params.TextDocument.URI]
	if d == nil {
		return actions, nil
	}
	for _, p := range d.problems {
		suggested := meant.FindStringSubmatch(p.Message)
		// The annotation that lists rules is placed as a whole, and not by the name at fault.
		if suggested == nil || p.Rule == "unknown-rule" || p.whole.end < d.offset(params.Range.Start) || p.whole.start > d.offset(params.Range.End) {
			continue
		}
		actions = append(actions, &protocol.CodeAction{
			Title: fmt.Sprintf("Change to %q", suggested[1]), Kind: new(protocol.CodeActionKindQuickFix), IsPreferred: new(true),
			Diagnostics: []protocol.Diagnostic{d.diagnostic(p)},
			Edit:        &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{d.uri: {{Range: d.rangeOf(p.word), NewText: suggested[1]}}}},
		})
	}
	return actions, nil
}
