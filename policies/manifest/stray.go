package manifest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

// Stray is a document that is no Kubernetes object. Among the files of a folder, only one that was meant to be ours is an error.
type Stray struct {
	// Broken is set when the document cannot be parsed, and Template when that is because it has not been rendered.
	Broken, Template bool
	// Text is what shows how the document was meant: all of a broken one, and otherwise its outermost keys.
	Text string
}

// outline leaves out what is nested, since a kustomization or a chart's values may well name or hold a policy.
func outline(node *yamldoc.Node) *Stray {
	var text strings.Builder
	for _, n := range append([]*yamldoc.Node{node}, node.Items...) {
		for _, f := range n.Fields {
			if f.Key == "metadata" && n != node {
				continue // A list of objects is some tool's input, and no manifest.
			}
			text.WriteString(f.Key + ": " + f.Value.GetString() + "\n")
			for i := 0; f.Key == "spec" && i < len(f.Value.Fields); i++ {
				text.WriteString("spec." + f.Value.Fields[i].Key + ":\n")
			}
		}
	}
	return &Stray{Text: text.String() + node.GetString()}
}

// Key gives the pattern of a key in YAML or JSON, in any case, whose value starts with a pattern.
func Key(key, value string) string {
	return `(?im:(?:^|[\s{,])["']?(?:` + key + `)["']?[ \t]*:[ \t\x{a0}]*["']?(?:` + value + `))`
}

// The placeholders are those of Go templates, Jinja and ERB.
var (
	placeholder = regexp.MustCompile(`\{\{|\{%|<%`)
	hasMetadata = regexp.MustCompile(Key("metadata", ""))
	hasKind     = regexp.MustCompile(Key("kind", `\w`))
	hasVersion  = regexp.MustCompile(Key("apiVersion", `\w`))
)

// IsTemplate reports whether a text has a placeholder.
func IsTemplate(text string) bool { return placeholder.MatchString(text) }

func unrendered(text string) *Fault {
	fault := unreadable(placeholder.FindStringIndex(text)[0], "this is a template: render it first, as in: helm template CHART | celcheck -, and leave the template out with --exclude")
	fault.Stray = &Stray{Broken: true, Template: true, Text: text}
	return fault
}

// Meant reports whether one of some faults is about a stray document with a pattern in it.
func Meant(faults []Fault, pattern *regexp.Regexp) bool {
	return pattern != nil && slices.ContainsFunc(faults, func(f Fault) bool { return f.Stray != nil && pattern.MatchString(f.Stray.Text) })
}

// WithoutStrays drops the faults about documents that are not ours. A manifest that does not parse stays an error, since
// it cannot be told what it would do. One that lacks its kind or apiVersion may be only a part of an object, and gets a warning.
func WithoutStrays(faults []Fault) (kept []Fault) {
	for _, f := range faults {
		if s := f.Stray; s != nil {
			kind, version := hasKind.MatchString(s.Text), hasVersion.MatchString(s.Text)
			switch {
			case s.Broken && !s.Template && kind && version:
			case !s.Broken && (kind || version) && hasMetadata.MatchString(s.Text):
				f.Severity = Warning
			default:
				continue
			}
		}
		kept = append(kept, f)
	}
	return kept
}

// bare finds a placeholder that is a line, a value or a part of a plain value, or one with quotes of its own.
// Any other is within a string or a comment, and so is not why the document does not parse.
var bare = regexp.MustCompile(`(?m)^[^"'#\n]*(\{\{|\{%|<%)|\{\{[^}\n]*"`)

func parsesOnlyWhenRendered(text string) bool { return bare.MatchString(text) }
