package policies

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// file is a Source that has been read. It turns offsets into lines and columns.
type file struct {
	name, text string
	contents

	// The place last asked for. Most questions move forward, so the text is scanned about once.
	offset, linesBefore, columnsBefore, lineStart int
}

// readFile decodes a source and has read say what its text holds.
func readFile(source Source, read func(text string) contents) *file {
	text, refusal := decodeText(source.Data)
	f := &file{name: source.Name, text: text}
	if refusal != nil {
		f.faults = []fault{*refusal}
		return f
	}
	f.contents = read(text)
	f.faults = slices.Clone(f.faults) // the cache has them too
	return f
}

func (f *file) position(offset int) Position {
	if offset < f.offset {
		f.offset, f.linesBefore, f.columnsBefore, f.lineStart = 0, 0, 0, 0
	}
	passed := f.text[f.offset:offset]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		f.linesBefore += strings.Count(passed, "\n")
		f.lineStart, f.columnsBefore, passed = f.offset+last+1, 0, passed[last+1:]
	}
	f.offset = offset
	f.columnsBefore += utf8.RuneCountInString(passed)
	return Position{File: f.name, Line: f.linesBefore + 1, Column: f.columnsBefore + 1}
}

// findings are in the order of the text.
func (f *file) findings() []Finding {
	slices.SortStableFunc(f.faults, func(a, b fault) int { return cmp.Compare(a.offset, b.offset) })
	var findings []Finding
	for _, fault := range f.faults {
		findings = append(findings, f.finding(fault))
	}
	return findings
}

func (f *file) finding(fault fault) Finding {
	position := f.position(fault.offset)
	line, _, _ := strings.Cut(f.text[f.lineStart:], "\n")
	return fault.finding(position, strings.TrimSuffix(line, "\r"))
}
