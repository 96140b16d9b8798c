package policies

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// contents is what a text holds. Places are offsets into that text, so they stay right when it moves.
type contents struct {
	entries []entry
	faults  []fault
}

// entry is one object. At most one of policy, binding, exception and content is set: none when the object is
// invalid, a webhook configuration or a policy ConfigMap.
type entry struct {
	identity
	offset, nameOffset int

	policy    *Policy
	binding   *Binding
	exception *Exception
	content   map[string]any
	// placed is set only for a Locator, because it keeps the parsed document.
	placed *placedManifest
}

// identity is what a cluster tells objects apart by.
type identity struct {
	group, kind, namespace, name string
}

// fault is a Finding that has no file yet.
type fault struct {
	offset    int
	severity  Severity
	field     string
	errorType field.ErrorType
	message   string
}

func (f fault) finding(position Position, sourceLine string) Finding {
	return Finding{Position: position, SourceLine: sourceLine, Severity: f.severity, Field: f.field, Type: f.errorType, Message: f.message}
}

func unreadable(offset int, message string) *fault {
	return &fault{offset: offset, severity: Error, errorType: field.ErrorTypeInvalid, message: message}
}

// include adds the contents of an inner text; outer translates that text's offsets.
func (c *contents) include(inner contents, outer func(offset int) int) {
	for _, e := range inner.entries {
		e.offset, e.nameOffset = outer(e.offset), outer(e.nameOffset)
		if e.placed != nil {
			e.placed = e.placed.within(outer)
		}
		c.entries = append(c.entries, e)
	}
	for _, f := range inner.faults {
		f.offset = outer(f.offset)
		c.faults = append(c.faults, f)
	}
}

// refuse keeps the names of the entries, but none of them takes effect.
func (c *contents) refuse() {
	for i, e := range c.entries {
		c.entries[i] = entry{identity: e.identity, offset: e.offset, nameOffset: e.nameOffset, placed: e.placed}
	}
}
