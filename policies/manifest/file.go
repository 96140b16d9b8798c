package manifest

import (
	"bytes"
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

	// marks has the place of every markDistance-th byte that has been passed, so that no question scans far.
	marks []mark
}

// mark counts the lines before an offset, and the characters before it in its line.
type mark struct{ lines, columns int }

const markDistance = 1024

func (m mark) after(text string) mark {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		m, text = mark{lines: m.lines + strings.Count(text, "\n")}, text[last+1:]
	}
	for i := range len(text) {
		if utf8.RuneStart(text[i]) {
			m.columns++
		}
	}
	return m
}

// Open decodes a source. With a fault, the file holds only enough text to give that fault a line.
func Open(source Source) (*File, *Fault) {
	text, fault := decodeText(source.Data)
	if fault != nil {
		fault.Stray = &Stray{Broken: true, Text: string(source.Data)}
	} else if source.ChartTemplate && IsTemplate(text) {
		fault = unrendered(text)
	}
	return &File{Name: source.Name, Text: text}, fault
}

// Position gives the line and column of a byte offset.
func (f *File) Position(offset int) Position {
	if f.marks == nil {
		f.marks = []mark{{}}
	}
	nearest := offset / markDistance
	for i := len(f.marks); i <= nearest; i++ {
		f.marks = append(f.marks, f.marks[i-1].after(f.Text[(i-1)*markDistance:i*markDistance]))
	}
	at := f.marks[nearest].after(f.Text[nearest*markDistance : offset])
	return Position{File: f.Name, Line: at.lines + 1, Column: at.columns + 1}
}

// Findings places faults, in the order of the text.
func (f *File) Findings(faults ...Fault) (findings []Finding) {
	start, end := 0, -1 // These bound the line of the last fault, which may be the whole file.
	for _, fault := range slices.SortedStableFunc(slices.Values(faults), func(a, b Fault) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if fault.Offset > end {
			rest, _, _ := strings.Cut(f.Text[fault.Offset:], "\n")
			start, end = strings.LastIndexByte(f.Text[:fault.Offset], '\n')+1, fault.Offset+len(rest)
		}
		finding := fault.At(f.Position(fault.Offset))
		finding.SourceLine = strings.TrimSuffix(f.Text[start:end], "\r")
		finding.SourceOffset = min(fault.Offset-start, len(finding.SourceLine))
		findings = append(findings, finding)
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
	// Found is set for a file that was found in a folder, and that nobody named. What is not ours in it is passed over.
	Found bool
	// ChartTemplate is set for a file among the templates of a Helm chart.
	ChartTemplate bool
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

// MayContain reports whether the source has one of some words, without decoding it. It cannot tell for UTF-16, and says yes.
func (s Source) MayContain(words ...string) bool {
	isUTF16 := bytes.HasPrefix(s.Data, []byte{0xff, 0xfe}) || bytes.HasPrefix(s.Data, []byte{0xfe, 0xff})
	return isUTF16 || slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(s.Data, []byte(word)) })
}
