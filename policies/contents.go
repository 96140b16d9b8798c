package policies

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

// contents is what a text holds. Places are offsets into that text, so they stay right when it moves.
type contents struct {
	entries []entry
	faults  []manifest.Fault
}

// entry is one object. At most one of policy, binding, exception, workload and content is set: none when the object is
// invalid, a webhook configuration or a policy ConfigMap.
type entry struct {
	identity
	offset, nameOffset int

	policy    *Policy
	binding   *Binding
	exception *Exception
	workload  *WorkloadKind
	content   map[string]any
	// placed is set only for a Locator, because it keeps the parsed document.
	placed *placedManifest
}

// identity is what a cluster tells objects apart by.
type identity struct {
	group, kind, namespace, name string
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
		f.Offset = outer(f.Offset)
		c.faults = append(c.faults, f)
	}
}

// refuse keeps the names of the entries, but none of them takes effect.
func (c *contents) refuse() {
	for i, e := range c.entries {
		c.entries[i] = entry{identity: e.identity, offset: e.offset, nameOffset: e.nameOffset, placed: e.placed}
	}
}

// file is a source that has been read.
type file struct {
	*manifest.File
	contents
	found bool
}

// readFile decodes a source and has read say what its text holds.
func readFile(source Source, read func(text string) contents) *file {
	opened, fault := manifest.Open(source)
	if fault != nil {
		return &file{opened, contents{faults: []manifest.Fault{*fault}}, source.Found}
	}
	f := &file{opened, read(opened.Text), source.Found}
	f.faults = slices.Clip(f.faults) // The cache has the same slice.
	return f
}

func readDocuments(text string, read func(document string) contents) (all contents) {
	documents := yamldoc.Split(text)
	all.entries = make([]entry, 0, len(documents))
	for _, document := range documents {
		all.include(read(document.Text), func(offset int) int { return document.Offset + offset })
	}
	return all
}

// parsed is a manifest, with the methods that judge it as a policy.
type parsed struct{ manifest.Manifest }

// visitor adds what it makes of a manifest to the contents of the manifest's document.
type visitor func(m parsed, into *contents)

func readText(text string, visit visitor) contents {
	return readDocuments(text, func(document string) contents { return readManifests(document, visit) })
}

func readManifests(text string, visit visitor) (found contents) {
	document := manifest.Parse(text)
	for _, m := range document.Manifests {
		visit(parsed{m}, &found)
	}
	found.faults = append(found.faults, document.Faults...)
	// kubectl takes the last of two keys, but in a policy the first may be a list of validations that was meant to count.
	strict := slices.ContainsFunc(document.Manifests, func(m manifest.Manifest) bool { return parsed{m}.isOurs() })
	for _, duplicate := range document.Duplicates {
		if strict {
			duplicate.Severity = Error
		}
		found.faults = append(found.faults, duplicate)
	}
	if strict && document.Duplicates != nil {
		found.refuse()
	}
	return found
}

func (m parsed) identity() identity {
	id := identity{kind: m.Type.Kind, name: m.GetString("metadata", "name")}
	if group, _, found := strings.Cut(m.APIVersion, "/"); found {
		id.group = group
	}
	if !id.isAdmissionKind() {
		id.namespace = m.GetString("metadata", "namespace")
	}
	return id
}

func (m parsed) entry() entry {
	name, _ := m.Find("metadata.name")
	return entry{identity: m.identity(), offset: m.Offset, nameOffset: name.Value.Offset}
}

func (m parsed) json() []byte {
	encoded, _ := json.Marshal(m.Content()) // yamldoc yields only what JSON can hold.
	return encoded
}

func (f *file) findings() []Finding { return f.Findings(f.faults...) }
