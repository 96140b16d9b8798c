package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fatih/color"
	"golang.org/x/text/width"

	"github.com/celgate/celgate/policies"
)

// excerptReach is how many characters of a line are shown on each side of the caret. A line can be a whole file.
const excerptReach = 100

var severityColors = map[policies.Severity]*color.Color{policies.Error: Bad, policies.Warning: Doubtful, policies.Info: Faint}

// WriteFindings writes a whole report of errors and warnings about files. In text, each has its source line and a caret.
func WriteFindings(format string, out io.Writer, findings []policies.Finding) error {
	buffered := bufio.NewWriter(out)
	w := NewWriter(format, "findings", buffered)
	for _, f := range findings {
		heading := Line{Color: severityColors[f.Severity], Text: Printable(f.String())}
		w.Add(Result{Position: f.Position, Findings: []policies.Finding{f}, Heading: heading, Details: func() Lines { return source(f) }, Data: f})
	}
	return errors.Join(w.Close(Summary{}), buffered.Flush())
}

func source(f policies.Finding) Lines {
	before, after := excerpt(f.SourceLine, f.SourceOffset)
	if strings.TrimSpace(before+after) == "" {
		return nil
	}
	number := fmt.Sprintf("%3d", f.Line)
	return Lines{{Text: number + " | " + before + after}, {Text: blankOut(number) + " | " + blankOut(Printable(before)) + "^"}}
}

// excerpt cuts a line at a byte offset, and shortens both parts.
func excerpt(line string, caret int) (before, after string) {
	start, end := caret, caret
	for range excerptReach {
		_, back := utf8.DecodeLastRuneInString(line[:start])
		_, ahead := utf8.DecodeRuneInString(line[end:])
		start, end = start-back, end+ahead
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
