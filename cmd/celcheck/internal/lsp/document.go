package lsp

import (
	"sort"
	"strings"
	"unicode/utf16"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// document is an open file, and what was last found wrong with it.
type document struct {
	uri     uri.URI
	text    string
	version int32
	// lines has the offset at which each line starts.
	lines    []int
	problems []problem
}

// span is a part of a document's text, in bytes.
type span struct{ start, end int }

func (d *document) name() string {
	if d.uri.IsFile() {
		return d.uri.FsPath()
	}
	return d.uri.String()
}

func (d *document) index() {
	d.lines = append(d.lines[:0], 0)
	for i := range len(d.text) {
		if d.text[i] == '\n' {
			d.lines = append(d.lines, i+1)
		}
	}
}

// position counts a line's UTF-16 code units, as the protocol does.
func (d *document) position(offset int) protocol.Position {
	line := sort.SearchInts(d.lines, offset+1) - 1
	return protocol.Position{Line: uint32(line), Character: uint32(len(utf16.Encode([]rune(d.text[d.lines[line]:offset]))))}
}

func (d *document) offset(p protocol.Position) int {
	if int(p.Line) >= len(d.lines) {
		return len(d.text)
	}
	start, left := d.lines[p.Line], int(p.Character)
	line, _, _ := strings.Cut(d.text[start:], "\n")
	for i, r := range line {
		if left <= 0 {
			return start + i
		}
		left -= utf16.RuneLen(r)
	}
	return start + len(line)
}

func (d *document) rangeOf(s span) protocol.Range {
	return protocol.Range{Start: d.position(s.start), End: d.position(s.end)}
}
