package values

import (
	"bytes"
	"strconv"
	"unsafe"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"
)

// managedFields is about half of an object, is the dearest part to parse, and is read by hardly any policy.
// So each list of them is stepped over, and parsed only when read. In its place stands +0, +1 and so on,
// which fastjson takes for a number and no valid JSON holds.
var deferredKey = []byte(`"managedFields":[`)

type deferred struct {
	rest, texts []byte
	ends        []int // Each list in texts ends at one of these.
	parsers     []*fastjson.Parser
	used        int // It counts the parsers in use.
}

// cut returns text without the lists.
func (d *deferred) cut(text []byte) []byte {
	d.rest, d.texts, d.ends, d.used = d.rest[:0], d.texts[:0], d.ends[:0], 0
	for {
		// Its rarest letter is the quickest to look for.
		const rare = len(`"managed`)
		found := bytes.Index(text, deferredKey[rare:])
		if found < 0 {
			break
		}
		start := found + len(deferredKey) - rare - 1
		before := text[:start+1]
		key := len(before) - len(deferredKey)
		if !bytes.HasSuffix(before, deferredKey) || key == 0 || text[key-1] == '\\' { // The match is the end of some other key.
			d.rest, text = append(d.rest, before...), text[start+1:]
			continue
		}
		end := start + listLength(text[start:])
		d.rest = strconv.AppendInt(append(append(d.rest, text[:start]...), '+'), int64(len(d.ends)), 10)
		d.texts, text = append(d.texts, text[start:end]...), text[end:]
		d.ends = append(d.ends, len(d.texts))
	}
	if len(d.rest) == 0 {
		return text
	}
	d.rest = append(d.rest, text...)
	return d.rest
}

// listLength is where the list that text starts with ends.
func listLength(text []byte) int {
	return len(gjson.Get(unsafe.String(&text[0], len(text)), "..0").Raw)
}

func (d *Document) parseDeferred(placeholder string) ref.Val {
	lists := &d.deferred
	i, err := strconv.Atoi(placeholder)
	if err != nil || i >= len(lists.ends) {
		return errMalformed()
	}
	start := 0
	if i > 0 {
		start = lists.ends[i-1]
	}
	lists.used++
	if len(lists.parsers) < lists.used {
		lists.parsers = append(lists.parsers, new(fastjson.Parser))
	}
	list, err := lists.parsers[lists.used-1].ParseBytes(lists.texts[start:lists.ends[i]])
	if err != nil {
		return errMalformed()
	}
	return d.parsed(list)
}

func errMalformed() ref.Val { return types.NewErr("the request holds malformed JSON") }
