package policies

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The annotations that describe a policy to those who meet it. Denials show the first two, and reports the others.
const (
	LinkAnnotation     = "celgate.dev/link"
	ContactAnnotation  = "celgate.dev/contact"
	SeverityAnnotation = "celgate.dev/severity"
	CategoryAnnotation = "celgate.dev/category"
)

// Severities are those of policy reports, the gravest first.
var Severities = []string{"critical", "high", "medium", "low", "info"}

// maxDescription keeps an annotation from crowding out the messages that it follows.
const maxDescription = 256

// Help ends each of the policy's messages. It is empty when the policy has neither link nor contact.
func (p *Policy) Help() string {
	switch link, contact := p.Annotations[LinkAnnotation], p.Annotations[ContactAnnotation]; {
	case link != "" && contact != "":
		return " (see " + link + " or ask " + contact + ")"
	case link != "":
		return " (see " + link + ")"
	case contact != "":
		return " (ask " + contact + ")"
	}
	return ""
}

// Severity is one of Severities, or empty. Kyverno's annotation counts too, so an imported policy keeps its own.
func (p *Policy) Severity() string {
	severity := cmp.Or(p.Annotations[SeverityAnnotation], strings.ToLower(p.Annotations["policies.kyverno.io/severity"]))
	if !slices.Contains(Severities, severity) {
		return ""
	}
	return severity
}

// Category is any text, or empty.
func (p *Policy) Category() string {
	return cmp.Or(p.Annotations[CategoryAnnotation], p.Annotations["policies.kyverno.io/category"])
}

func (v *validator) descriptions(p *Policy) {
	for _, name := range []string{LinkAnnotation, ContactAnnotation, SeverityAnnotation, CategoryAnnotation} {
		path, value := field.NewPath("metadata", "annotations").Key(name), p.Annotations[name]
		link, err := url.Parse(value)
		switch {
		case value == "":
		case len(value) > maxDescription:
			v.add(field.TooLong(path, "", maxDescription))
		case strings.ContainsFunc(value, unicode.IsControl):
			v.invalid(path, value, "must be one line, since kube-apiserver drops a warning with a line break")
		case name == SeverityAnnotation:
			oneOf(v, path, &value, Severities...)
		case name == LinkAnnotation && (err != nil || link.Host == "" || link.Scheme != "https" && link.Scheme != "http"):
			v.invalid(path, value, "must be a URL that starts with https:// or http://")
		}
	}
}
