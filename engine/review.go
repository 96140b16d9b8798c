package engine

import (
	"encoding/base64"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendReview writes the AdmissionReview that answers request, in the version that it came in.
// It is written piece by piece because encoding a struct takes longer than deciding a typical request.
func (d *Decision) AppendReview(buf []byte, request *Request) []byte {
	w := writer(buf)
	w.raw(`{"kind":"AdmissionReview","apiVersion":"`, request.reviewVersion, `","response":{"uid":`)
	w.text(request.UID)
	w.raw(`,"allowed":`, strconv.FormatBool(d.Allowed))
	if !d.Allowed {
		d.writeStatus(&w, request)
	}
	if d.Patch != nil {
		w.raw(`,"patchType":"JSONPatch","patch":"`)
		w = append(base64.StdEncoding.AppendEncode(w, d.Patch), '"')
	}
	if len(d.Warnings) > 0 {
		w.raw(`,"warnings":[`)
		start := len(w)
		for i, warning := range d.Warnings {
			if isFull(i, len(w)-start) {
				w.raw(`"and `, strconv.Itoa(len(d.Warnings)-i), ` more warnings",`)
				break
			}
			w.text(warning)
			w.raw(",")
		}
		w.close(']')
	}
	if len(d.AuditAnnotations) > 0 {
		w.raw(`,"auditAnnotations":{`)
		for _, key := range slices.Sorted(maps.Keys(d.AuditAnnotations)) {
			w.text(key)
			w.raw(":")
			w.text(d.AuditAnnotations[key])
			w.raw(",")
		}
		w.close('}')
	}
	w.raw("}}")
	return w
}

// MaxListed is how many failures of one request are listed, in an answer or in the log. The rest are counted.
const MaxListed = 50

// isFull reports whether an answer has room for no further denial, or for no further warning.
func isFull(listed, bytes int) bool { return listed >= MaxListed || bytes > 64<<10 }

// writeStatus gives each denial twice: as a line of the message, and as a cause, which is what kubectl shows.
func (d *Decision) writeStatus(w *writer, request *Request) {
	w.raw(`,"status":{"metadata":{},"status":"Failure","code":`, strconv.Itoa(int(d.Code)), `,"reason":`)
	w.text(string(d.Reason))
	w.raw(`,"message":"`)
	w.escaped(d.lead)
	spans := make([][2]int, 0, 32)
	first, unlisted := len(*w), 0
	startLine := func() int {
		if len(spans) > 0 {
			w.raw(`\n`)
		}
		return len(*w)
	}
	for i := range d.Failures {
		switch f := &d.Failures[i]; {
		case f.Effect != Denied:
		case isFull(len(spans), len(*w)-first):
			unlisted++
		default:
			start := startLine()
			f.appendLead(w, `\"`)
			w.escaped(f.message)
			spans = append(spans, [2]int{start, len(*w)})
		}
	}
	if unlisted > 0 {
		start := startLine()
		w.raw("and ", strconv.Itoa(unlisted), " more failures")
		spans = append(spans, [2]int{start, len(*w)})
	}
	w.raw(`"`)
	if len(spans) > 0 {
		w.raw(`,"details":{"name":`)
		w.text(d.objectName)
		w.raw(`,"group":`)
		w.text(request.RequestResource.Group)
		w.raw(`,"kind":`)
		w.text(request.RequestResource.Resource)
		w.raw(`,"causes":[`)
		for _, span := range spans {
			w.raw(`{"message":"`)
			*w = append(*w, (*w)[span[0]:span[1]]...)
			w.raw(`"},`)
		}
		w.close(']')
		w.raw("}")
	}
	w.raw("}")
}

type writer []byte

func (w *writer) raw(pieces ...string) {
	for _, piece := range pieces {
		*w = append(*w, piece...)
	}
}

// text writes a JSON string. The only error is for invalid UTF-8, which is replaced.
func (w *writer) text(s string) { *w, _ = jsontext.AppendQuote(*w, s) }

// escaped is text without the quotes.
func (w *writer) escaped(s string) {
	start := len(*w)
	w.text(s)
	*w = append((*w)[:start], (*w)[start+1:len(*w)-1]...)
}

// close ends a list or object in place of its last comma.
func (w *writer) close(bracket byte) { (*w)[len(*w)-1] = bracket }
