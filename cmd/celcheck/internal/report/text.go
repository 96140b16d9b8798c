package report

import (
	"io"
	"strings"
	"unicode"

	"github.com/fatih/color"
)

type textWriter struct {
	out io.Writer
	err error
}

func (w *textWriter) Add(r Result) {
	if r.Heading.Text != "" {
		lines := Lines{r.Heading}
		lines.Nest(1, r.details())
		w.write(lines.Colored())
	}
}

func (w *textWriter) Close(s Summary) error {
	w.write(s.Text)
	return w.err
}

func (w *textWriter) write(text string) {
	if w.err == nil {
		_, w.err = io.WriteString(w.out, text)
	}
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

// The colours show only when standard output is a terminal and NO_COLOR is not set.
var (
	Good     = color.New(color.FgGreen)
	Doubtful = color.New(color.FgYellow)
	Bad      = color.New(color.FgRed)
	Faint    = color.New(color.Faint)
)

// Line is a line of a report. Its text may come from a user, and may hold line breaks.
type Line struct {
	Depth int
	Color *color.Color // Nil writes no color.
	Text  string
}

// Lines is a part of a report.
type Lines []Line

// Add appends a line.
func (l *Lines) Add(depth int, c *color.Color, text string) { *l = append(*l, Line{depth, c, text}) }

// Nest appends other lines, further in.
func (l *Lines) Nest(depth int, others Lines) {
	for _, line := range others {
		l.Add(depth+line.Depth, line.Color, line.Text)
	}
}

// Colored is the text for standard output.
func (l Lines) Colored() string { return l.render(true) }

// Plain is the text without colours.
func (l Lines) Plain() string { return l.render(false) }

func (l Lines) render(colored bool) string {
	var out strings.Builder
	for _, line := range l {
		indent := strings.Repeat("  ", line.Depth)
		for i, part := range strings.Split(line.Text, "\n") {
			// A continuation is indented, so that a message cannot pass for a line of the report.
			if i == 1 {
				indent += "    "
			}
			part = Printable(part)
			if colored && line.Color != nil {
				part = line.Color.Sprint(part)
			}
			out.WriteString(indent + part + "\n")
		}
	}
	return out.String()
}
