package report

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var jsonOptions = json.JoinOptions(json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))

// jsonWriter writes one document without holding the results, of which an audit has very many.
type jsonWriter struct {
	out      io.Writer
	listName string
	encoder  *jsontext.Encoder
	err      error
}

// write starts the document first if need be, so that a command which cannot run prints nothing.
func (w *jsonWriter) write(tokens []jsontext.Token, values ...any) {
	if w.encoder == nil {
		w.encoder = jsontext.NewEncoder(w.out, jsonOptions)
		tokens = append([]jsontext.Token{jsontext.BeginObject, jsontext.String(w.listName), jsontext.BeginArray}, tokens...)
	}
	for _, token := range tokens {
		w.err = cmp.Or(w.err, w.encoder.WriteToken(token))
	}
	for _, value := range values {
		w.err = cmp.Or(w.err, json.MarshalEncode(w.encoder, value, json.Deterministic(true)))
	}
}

func (w *jsonWriter) Add(r Result) {
	if r.Data != nil {
		w.write(nil, r.Data)
	}
}

func (w *jsonWriter) Close(s Summary) error {
	w.write([]jsontext.Token{jsontext.EndArray})
	for _, key := range slices.Sorted(maps.Keys(s.Data)) {
		w.write(nil, key, s.Data[key])
	}
	w.write([]jsontext.Token{jsontext.EndObject})
	return w.err
}
