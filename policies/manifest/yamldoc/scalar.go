package yamldoc

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Offsets gives the place in the document of each byte of a string node's value, and of its end.
//
// Every style of scalar keeps the visible characters in order and changes only the white space
// between them. So each visible character of the value is the next visible one of the text.
func (n *Node) Offsets() []int {
	value, _ := n.Scalar.(string)
	at := n.Offset + len(opening.FindString(n.text[n.Offset:]))
	var quote byte
	if at > n.Offset {
		quote = n.text[at-1]
	}
	offsets := make([]int, 0, len(value)+1)
	for len(offsets) < len(value) {
		r, width := utf8.DecodeRuneInString(value[len(offsets):])
		start := at
		for blank := !unicode.IsSpace(r); blank && at < len(n.text); {
			var written int
			written, blank = nextCharacter(n.text[at:], quote)
			start, at = at, at+written
		}
		for range width {
			offsets = append(offsets, start)
		}
	}
	return append(offsets, at)
}

var (
	// opening is all before a scalar's content: anchor and tag, then a quote or a block's header line.
	opening = regexp.MustCompile(`^([&!]\S*\s+(#.*\s+)*)*(["']|[|>][^\r\n]*[\r\n])?`)
	// numericEscape tries JSON's surrogate pair first, because it is one character.
	numericEscape = regexp.MustCompile(`^\\(u[dD][89abAB]..\\u[dD][c-fC-F]..|x..|u....|U........)`)
)

// nextCharacter measures how the first character of text is written, and says whether it is white space.
func nextCharacter(text string, quote byte) (width int, blank bool) {
	if quote == '\'' && strings.HasPrefix(text, "''") {
		return 2, false
	}
	if quote != '"' || text[0] != '\\' {
		r, width := utf8.DecodeRuneInString(text)
		return width, unicode.IsSpace(r)
	}
	if escape := numericEscape.FindString(text); escape != "" {
		code, err := strconv.ParseInt(escape[2:], 16, 32)
		return len(escape), err == nil && unicode.IsSpace(rune(code))
	}
	r, width := utf8.DecodeRuneInString(text[1:])
	return 1 + width, unicode.IsSpace(r) || strings.ContainsRune("nrtvfNLP_", r)
}
