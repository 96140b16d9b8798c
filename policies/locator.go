package policies

import (
	"maps"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

// Subject is a policy, a binding or an exception.
type Subject interface{ subject() Subject }

func (p *Policy) subject() Subject    { return p }
func (b *Binding) subject() Subject   { return b }
func (e *Exception) subject() Subject { return e }

// Locator finds the valid policies and bindings of one load in their files. A Set keeps no positions, so the
// Locator parses a file again when asked about it. It is not for concurrent use.
type Locator struct {
	origins map[Subject]origin

	// manifests holds the objects of the files that have been asked about.
	manifests map[origin]placedManifest
	placed    *placedDocuments
}

type origin struct {
	file *manifest.File
	entryKey
}

// entryKey needs the identity because all objects in a ConfigMap's binaryData have one offset.
type entryKey struct {
	identity
	offset int
}

// placedManifest is a manifest with the translation of its offsets into those of an enclosing text.
type placedManifest struct {
	parsed
	outer func(offset int) int
}

func (p *placedManifest) within(outer func(offset int) int) *placedManifest {
	return &placedManifest{p.parsed, func(offset int) int { return outer(p.outer(offset)) }}
}

// Locator returns a new Locator of l's policies and bindings.
func (l *Loaded) Locator() *Locator {
	origins := map[Subject]origin{}
	for _, shared := range l.files {
		f := &manifest.File{Name: shared.Name, Text: shared.Text} // A File is not for concurrent use.
		for _, e := range shared.entries {
			switch {
			case e.policy != nil:
				origins[e.policy] = origin{f, entryKey{e.identity, e.offset}}
			case e.exception != nil:
				origins[e.exception] = origin{f, entryKey{e.identity, e.offset}}
			case e.binding != nil:
				origins[e.binding] = origin{f, entryKey{e.identity, e.offset}}
			}
		}
	}
	return &Locator{origins: origins, manifests: map[origin]placedManifest{}, placed: l.placed}
}

// Position is the place of a field such as spec.validations[0].expression, or of its nearest parent that is written.
// The path "" is the whole object. A subject of another load has the zero Position.
func (l *Locator) Position(subject Subject, path string) Position {
	return l.Warning(subject, path, WholeField, "").Position
}

// WholeField is the offset of a warning that is about no particular part of a field's text.
const WholeField = -1

// Warning makes a Finding about a field, at a byte offset within the field's string.
func (l *Locator) Warning(subject Subject, path string, offset int, message string) Finding {
	warning := manifest.Fault{Severity: Warning, Field: path, Type: field.ErrorTypeInvalid, Message: message}
	from, known := l.origins[subject.subject()]
	if !known {
		return warning.At(Position{})
	}
	warning.Offset = from.offset
	if path != "" {
		m := l.manifest(from)
		warning.Offset = m.outer(offsetInField(m.Node, path, offset))
	}
	return from.file.Findings(warning)[0]
}

func offsetInField(object *yamldoc.Node, path string, offset int) int {
	found, whole := object.Find(path)
	text, isText := found.Value.Scalar.(string)
	switch {
	case !whole:
		return found.Offset
	case isText && offset >= 0 && offset <= len(text):
		return found.Value.Offsets()[offset]
	}
	return offsetOfValue(found, nil)
}

func (l *Locator) manifest(from origin) placedManifest {
	if _, known := l.manifests[from]; !known {
		for _, e := range readDocuments(from.file.Text, l.placed.read).entries {
			l.manifests[origin{from.file, entryKey{e.identity, e.offset}}] = *e.placed
		}
	}
	return l.manifests[from]
}

func readPlaced(text string) contents {
	return readAdmissionObjects(text, func(m parsed, into *contents) {
		e := m.entry()
		e.placed = &placedManifest{m, func(offset int) int { return offset }}
		into.entries = append(into.entries, e)
	})
}

// placedDocuments keeps what the Locators of one load have parsed for those of the next, so that an editor pays only for what changes.
type placedDocuments struct {
	mutex             sync.Mutex
	previous, current map[string]contents
}

func (p *placedDocuments) next() *placedDocuments {
	if p == nil {
		return &placedDocuments{}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.current == nil {
		return &placedDocuments{previous: p.previous}
	}
	return &placedDocuments{previous: maps.Clone(p.current)}
}

func (p *placedDocuments) read(document string) contents {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	found, known := p.previous[document]
	if !known {
		document = strings.Clone(document) // The nodes would otherwise keep the whole of an old file.
		found = readPlaced(document)
	}
	if p.current == nil {
		p.current = map[string]contents{}
	}
	p.current[strings.Clone(document)] = found
	return found
}

// Comments gives the lines whose comments can be about a place: its own and that of each field around it, with the comment lines above each.
func (l *Locator) Comments(subject Subject, path string, offset int) (lines []string) {
	from, known := l.origins[subject.subject()]
	if !known {
		return nil
	}
	m, text := l.manifest(from), from.file.Text
	offsets := []int{m.outer(m.Offset), m.outer(offsetInField(m.Node, path, offset))}
	for i, r := range path + "." {
		if r == '.' || r == '[' {
			found, _ := m.Find(path[:i])
			offsets = append(offsets, m.outer(found.Offset))
		}
	}
	for _, at := range offsets {
		start := strings.LastIndexByte(text[:at], '\n') + 1
		line, _, _ := strings.Cut(text[start:], "\n")
		for lines = append(lines, line); start > 0; lines = append(lines, line) {
			end := start - 1
			start = strings.LastIndexByte(text[:end], '\n') + 1
			line = strings.TrimSpace(text[start:end])
			if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "//") {
				break
			}
		}
	}
	return lines
}
