// Package yamldoc reads YAML and JSON as Kubernetes does, and knows where in the text each value was written.
//
// Places are byte offsets, so the place of something in a nested or moved document is a sum or a look-up. It is not a stable API.
package yamldoc

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// Document is one document of a text, not yet parsed.
type Document struct {
	Text   string
	Offset int
}

// Split cuts text into documents as kubectl does: between JSON objects, or at lines of "---".
func Split(text string) []Document {
	if documents, ok := splitJSON(text); ok {
		return documents
	}
	var documents []Document
	start, end := 0, 0
	cut := func() {
		// Files that were joined together keep their byte order marks.
		body := strings.TrimPrefix(text[start:end], "\ufeff")
		documents = append(documents, Document{Text: body, Offset: end - len(body)})
	}
	for line := range strings.Lines(text) {
		if isSeparator(line) {
			cut()
			start = end + len(line)
		}
		end += len(line)
	}
	cut()
	return documents
}

func isSeparator(line string) bool {
	rest, found := strings.CutPrefix(line, "---")
	if !found {
		return false
	}
	rest = strings.TrimSpace(rest)
	return rest == "" || rest[0] == '#'
}

func splitJSON(text string) (documents []Document, ok bool) {
	if !opensWithBrace(text) {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		end := int(decoder.InputOffset())
		documents = append(documents, Document{Text: text[end-len(value) : end], Offset: end - len(value)})
	}
}

func opensWithBrace(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{")
}
