package values

import (
	"bytes"
	"strconv"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/valyala/fastjson"
)

// Most of an object is in its lists, and policies read few of them: hardly ever managedFields, and seldom any in the old object.
// Finding where a list ends costs a tenth of parsing it. So each long one is stepped over, and parsed only when it is read.
// In its place stands +0, +1 and so on, which fastjson takes for a number and no valid JSON holds.
type deferred struct {
	rest, texts []byte
	ends        []int // Each list in texts ends at one of these.
	parsers     []*fastjson.Parser
	used        int // It counts the parsers in use.
}

// shortestDeferred is the length below which a parser of its own costs a list more than it can save.
const shortestDeferred = 128

var managedFieldsKey = []byte(`"managedFields":`)

// cut returns text without the lists.
func (d *deferred) cut(text []byte) []byte {
	d.rest, d.texts, d.ends, d.used = d.rest[:0], d.texts[:0], d.ends[:0], 0
	brackets, kept := newBracketScanner(text), 0
	for start, end := brackets.nextList(); end > 0; start, end = brackets.nextList() {
		// A list that might be too deep for the parser stays, so that parsing the whole fails. Only kube-apiserver writes managedFields.
		list := text[start:end]
		if len(list) < shortestDeferred || !bytes.HasSuffix(text[:start], managedFieldsKey) && bytes.Count(list, []byte("{"))+brackets.opened >= MaxDepth {
			continue
		}
		d.rest = strconv.AppendInt(append(append(d.rest, text[kept:start]...), '+'), int64(len(d.ends)), 10)
		d.texts, kept = append(d.texts, list...), end
		d.ends = append(d.ends, len(d.texts))
	}
	if kept == 0 {
		return text
	}
	d.rest = append(d.rest, text[kept:]...)
	return d.rest
}

// bracketScanner finds the square brackets of JSON that are outside its strings.
// It searches for single bytes and counts the quotes between them, which the processor does for many bytes at once.
type bracketScanner struct {
	text     []byte
	at       int
	inString bool
	// These are the places of the next such characters, or the length of the text.
	open, closing, backslash int
	// opened counts the lists within the last one that was found, itself included.
	opened int
}

func newBracketScanner(text []byte) bracketScanner {
	s := bracketScanner{text: text}
	s.open, s.closing, s.backslash = s.find('[', 0), s.find(']', 0), s.find('\\', 0)
	return s
}

func (s *bracketScanner) find(c byte, from int) int {
	if from < len(s.text) {
		if i := bytes.IndexByte(s.text[from:], c); i >= 0 {
			return from + i
		}
	}
	return len(s.text)
}

// nextList gives the span of the next list that is within no other. Its end is 0 if there is none.
func (s *bracketScanner) nextList() (start, end int) {
	s.opened = 0
	for depth := 0; ; {
		next := min(s.open, s.closing)
		if next == len(s.text) {
			return 0, 0
		}
		isOpen := next == s.open
		s.advance(next)
		switch {
		case s.inString:
		case isOpen:
			if depth == 0 {
				start = next
			}
			depth, s.opened = depth+1, s.opened+1
		case depth == 1:
			return start, next + 1
		case depth > 1:
			depth--
		}
	}
}

// advance goes past a bracket, and notes whether that is within a string.
func (s *bracketScanner) advance(bracket int) {
	quotes := bytes.Count(s.text[s.at:bracket], []byte(`"`))
	for ; s.backslash < bracket; s.backslash = s.find('\\', s.backslash+2) {
		if s.text[s.backslash+1] == '"' {
			quotes--
		}
	}
	s.at, s.inString = bracket+1, s.inString != (quotes%2 == 1)
	if bracket == s.open {
		s.open = s.find('[', s.at)
	} else {
		s.closing = s.find(']', s.at)
	}
}

// parseDeferred gives the list that a placeholder stands for, or nil if it is malformed.
func (d *Document) parseDeferred(placeholder string) *fastjson.Value {
	lists := &d.deferred
	i, err := strconv.Atoi(placeholder)
	if err != nil || i >= len(lists.ends) {
		return nil
	}
	start := 0
	if i > 0 {
		start = lists.ends[i-1]
	}
	lists.used++
	if len(lists.parsers) < lists.used {
		lists.parsers = append(lists.parsers, new(fastjson.Parser))
	}
	list, _ := lists.parsers[lists.used-1].ParseBytes(lists.texts[start:lists.ends[i]])
	return list
}

func errMalformed() ref.Val { return types.NewErr("the request holds malformed JSON") }
