package migrate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

// particulars are the parts of a reason that differ from one policy to the next.
var particulars = regexp.MustCompile(`"[^"]*"|: .*| at \S+:\d+:\d+`)

func (r *Result) report(conversions []*conversion, files []policies.Source) {
	for _, c := range conversions {
		subject := c.source.String()
		if c.rule != "" {
			subject = fmt.Sprintf("rule %q of %s", c.autogen+c.rule, subject)
		}
		say := func(severity policies.Severity, position policies.Position, path, message string) {
			finding := policies.Finding{Position: position, Severity: severity, Field: path, Type: field.ErrorTypeNotSupported, Message: subject + " " + message}
			r.Findings = append(r.Findings, finding)
		}
		if c.err != nil {
			placed, _ := errors.AsType[placedError](c.err)
			say(policies.Error, positionOf(c.source.position, placed.place, files), placed.place, "is left out: "+c.err.Error())
			r.LeftOut[particulars.ReplaceAllStringFunc(c.err.Error(), func(found string) string { return map[byte]string{'"': "…"}[found[0]] })]++
			continue
		}
		for _, difference := range c.differences {
			say(policies.Warning, c.source.position, "", "differs: "+difference)
		}
		for _, note := range c.notes {
			say(policies.Warning, c.source.position, "", "needs a look: "+note)
		}
		switch {
		case c.text == "":
			continue
		case c.exception != nil:
			r.Exceptions++
		default:
			r.Policies++
		}
		r.Files = append(r.Files, File{c.path(), c.text})
	}
}

// positionOf finds a field of an object in its file, or the nearest one that is written there.
func positionOf(object policies.Position, path string, files []policies.Source) policies.Position {
	i := slices.IndexFunc(files, func(s policies.Source) bool { return s.Name == object.File })
	if i < 0 || path == "" {
		return object
	}
	file, _ := manifest.Open(files[i])
	for _, document := range slices.Backward(yamldoc.Split(file.Text)) {
		if start := file.Position(document.Offset); start.Line > object.Line || start.Line == object.Line && start.Column > object.Column {
			continue
		}
		for _, m := range manifest.Parse(document.Text).Manifests {
			if file.Position(document.Offset+m.Offset) == object {
				found, _ := m.Find(strings.TrimPrefix(path, "."))
				return file.Position(document.Offset + found.Offset)
			}
		}
		break
	}
	return object
}
