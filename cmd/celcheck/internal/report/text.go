package report

import (
	"io"
	"strings"
	"unicode"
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
