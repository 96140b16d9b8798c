package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/fatih/color"
	"golang.org/x/text/width"

	"github.com/celgate/celgate/policies"
)

// excerptReach is how many characters of a line are shown on each side of the caret. A line can be a whole file.
const excerptReach = 100

var severityColors = map[policies.Severity]*color.Color{policies.Error: Bad, policies.Warning: Doubtful}

func writeText(out io.Writer, findings []policies.Finding) error {
	buffered := bufio.NewWriter(out)
	for _, f := range findings {
		fmt.Fprintln(buffered, severityColors[f.Severity].Sprint(Printable(f.String())))
		if strings.TrimSpace(f.SourceLine) == "" {
			continue
		}
		before, after := excerpt(f.SourceLine, f.Column)
		before, after = Printable(before), Printable(after)
		fmt.Fprintf(buffered, "%5d | %s%s\n%5s | %s^\n", f.Line, before, after, "", blankOut(before))
	}
	return buffered.Flush()
}

// excerpt cuts a line before a column, and shortens both parts.
func excerpt(line string, column int) (before, after string) {
	start, caret, end := 0, len(line), len(line)
	current := 0
	for offset := range line {
		current++
		if current == column-excerptReach {
			start = offset
		}
		if current == column {
			caret = offset
		}
		if current == column+excerptReach {
			end = offset
			break
		}
	}
	before, after = line[start:caret], line[caret:end]
	if start > 0 {
		before = "..." + before
	}
	if end < len(line) {
		after += "..."
	}
	return before, after
}

// blankOut gives white space that is as wide on a terminal as text.
func blankOut(text string) string {
	var blank strings.Builder
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case r == '\t':
			blank.WriteByte('\t')
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			blank.WriteString("  ")
		default:
			blank.WriteByte(' ')
		}
	}
	return blank.String()
}

// Printable replaces each character that could move a terminal's cursor, or hide or reorder text.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
