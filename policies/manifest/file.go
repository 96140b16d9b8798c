package manifest

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is the text of a Source. It turns byte offsets into lines and columns, and is not for concurrent use.
type File struct {
	Name, Text string

	// These describe the place last asked for. Most questions move forward, so the text is scanned about once.
	offset, linesBefore, columnsBefore, lineStart int
}

// Open decodes a source. With a fault, the file holds only enough text to give that fault a line.
func Open(source Source) (*File, *Fault) {
	text, fault := decodeText(source.Data)
	return &File{Name: source.Name, Text: text}, fault
}

// Position gives the line and column of a byte offset.
func (f *File) Position(offset int) Position {
	if offset < f.offset {
		f.offset, f.linesBefore, f.columnsBefore, f.lineStart = 0, 0, 0, 0
	}
	passed := f.Text[f.offset:offset]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		f.linesBefore += strings.Count(passed, "\n")
		f.lineStart, f.columnsBefore, passed = f.offset+last+1, 0, passed[last+1:]
	}
	f.offset = offset
	f.columnsBefore += utf8.RuneCountInString(passed)
	return Position{File: f.Name, Line: f.linesBefore + 1, Column: f.columnsBefore + 1}
}

// Findings places faults, in the order of the text.
func (f *File) Findings(faults ...Fault) (findings []Finding) {
	for _, fault := range slices.SortedStableFunc(slices.Values(faults), func(a, b Fault) int { return cmp.Compare(a.Offset, b.Offset) }) {
		position := f.Position(fault.Offset)
		line, _, _ := strings.Cut(f.Text[f.lineStart:], "\n")
		findings = append(findings, fault.At(position, strings.TrimSuffix(line, "\r")))
	}
	return findings
}

// MaxSourceBytes is the size of the largest Source that is read.
const MaxSourceBytes = 32 << 20

// Source is a file, or a key of a ConfigMap, that holds YAML or JSON documents.
type Source struct {
	Name string
	Data []byte
	// InConfigMap makes an error of each document that is not a policy or a binding.
	InConfigMap bool
}

// decodeText also returns the text with a fault, so that the fault can be given a line.
func decodeText(data []byte) (string, *Fault) {
	if len(data) > MaxSourceBytes {
		return "", unreadable(0, errTooLarge.Error())
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", unreadable(0, err.Error())
	}
	text := string(decoded)
	if offset := strings.IndexByte(text, 0); offset >= 0 {
		return text[:offset], unreadable(offset, "this is binary data, not YAML or JSON: it has a NUL byte")
	}
	if !utf8.ValidString(text) {
		return text, unreadable(strings.IndexRune(text, utf8.RuneError), "invalid UTF-8: save the file as UTF-8")
	}
	return text, nil
}
