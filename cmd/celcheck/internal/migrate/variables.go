package migrate

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kyverno replaces each {{ variable }} in a text, and only then reads the text as a query, a pattern or a patch.
// So mark translates the variables and leaves a marker for each, which survives that reading. interpolate then puts the values in.

var (
	variablePattern  = regexp.MustCompile(`(?:^|[^\\])(\{\{(?:\{[^{}]*\}|[^{}])*\}\})`)
	referencePattern = regexp.MustCompile(`(?:^|[^\\])(\$\(.[^ ]*\))`)
	markerPattern    = regexp.MustCompile("\ue000(\\d+)\ue001")
)

// indexMarkers is the first of the numbers that stand for a computed index, where JMESPath allows nothing but digits.
const indexMarkers = 7_000_000

func marker(hole int) string { return fmt.Sprint("\ue000", hole, "\ue001") }

func (t *translator) indexHole(index int) (value, bool) {
	if hole := index - indexMarkers; hole >= 0 && hole < len(t.holes) {
		return t.holes[hole], true
	}
	return null, false
}

// mark replaces the variables in a document's keys and strings. A string that is one constant variable becomes its value.
func (t *translator) mark(content any) any {
	switch content := content.(type) {
	case string:
		marked := t.markText(content)
		if v, isWhole := t.wholeHole(marked); isWhole && v.isConstant && v.present.isTrue() {
			return v.constant
		}
		return marked
	case []any:
		marked := []any{}
		for i, item := range content {
			leave := t.at("[%d]", i)
			marked = append(marked, t.mark(item))
			leave()
		}
		return marked
	case map[string]any:
		marked := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(content)) {
			leave := t.at(".%s", key)
			marked[t.markText(key)] = t.mark(content[key])
			leave()
		}
		return marked
	}
	return content
}

func (t *translator) markText(text string) string {
	if reference := referencePattern.FindStringSubmatch(text); reference != nil {
		t.unsupported("the reference " + reference[1])
	}
	for t.step() {
		span := variablePattern.FindStringSubmatchIndex(text)
		if span == nil {
			break
		}
		start, end := span[2], span[3]
		v := t.variable(strings.TrimPrefix(strings.TrimSpace(text[start+2:end-2]), "-"))
		written := marker(len(t.holes))
		t.holes = append(t.holes, v)
		if (start > 0 || end < len(text)) && v.isConstant && v.present.isTrue() {
			written = t.asText(v).constant.(string)
		}
		text = text[:start] + written + text[end:]
	}
	return strings.NewReplacer(`\{{`, "{{", `\$(`, "$(").Replace(text)
}

// variable translates what is between a pair of braces. On a DELETE, Kyverno reads the old object for request.object there.
func (t *translator) variable(source string) value {
	outer := t.scope
	t.scope.object = t.objectOrOld()
	defer func() { t.scope = outer }()
	if strings.TrimSpace(source) == "@" {
		return t.unsupported("{{@}}")
	}
	return t.demandFound(t.markedQuery(source, nil))
}

// demandFound makes it an error of the rule if a query fails or ends with a missing key.
func (t *translator) demandFound(v value) value {
	t.required = and(t.required, v.valid, v.found)
	return v.settled()
}

// markedQuery is query for a text with markers. They may stand within quotes, for a whole JSON literal, or for an index.
func (t *translator) markedQuery(source string, current *value) value {
	var prepared strings.Builder
	var open byte
	for i := 0; i < len(source); i++ {
		span := markerPattern.FindStringSubmatchIndex(source[i:])
		if span != nil && span[0] == 0 {
			hole, _ := strconv.Atoi(source[i+span[2] : i+span[3]])
			around := source[max(i-1, 0):i] + source[i+span[1]:min(i+span[1]+1, len(source))]
			switch {
			case t.holes[hole].isConstant:
				fmt.Fprint(&prepared, t.asText(t.holes[hole]).constant)
			case open == '`' && around == "``" && !t.holes[hole].types.has(stringType):
				prepared.WriteString(`{"": "` + marker(hole) + `"}`)
			case open == '\'' || open == '"':
				prepared.WriteString(marker(hole))
			case around == "[]" && t.holes[hole].types == numberType:
				prepared.WriteString(strconv.Itoa(indexMarkers + hole))
			default:
				return t.unsupported("a variable that becomes part of a query's syntax")
			}
			i += span[1] - 1
			continue
		}
		switch c := source[i]; {
		case c == '\\' && i+1 < len(source):
			prepared.WriteByte(c)
			i++
		case c == open:
			open = 0
		case open == 0 && strings.IndexByte("'\"`", c) >= 0:
			open = c
		}
		prepared.WriteByte(source[i])
	}
	return t.query(prepared.String(), current)
}

// literal gives a literal of JMESPath, which markedQuery may have put a variable in.
func (t *translator) literal(content any) value {
	if wrapper, isMap := content.(map[string]any); isMap {
		if v, isWhole := t.wholeHole(fmt.Sprint(wrapper[""])); isWhole {
			return v
		}
	}
	if text, isText := content.(string); isText {
		return t.interpolate(text)
	}
	return constant(content)
}

func (t *translator) wholeHole(text string) (value, bool) {
	if found := markerPattern.FindStringSubmatch(text); found != nil && found[0] == text {
		hole, _ := strconv.Atoi(found[1])
		return t.holes[hole], true
	}
	return null, false
}

// unmarked makes a marked text fit for a message.
func (t *translator) unmarked(text string) string {
	return markerPattern.ReplaceAllString(text, "{{…}}")
}

// interpolate gives the string that a marked text becomes.
func (t *translator) interpolate(text string) value {
	text = strings.TrimPrefix(text, quotedMark)
	if !markerPattern.MatchString(text) {
		return constant(text)
	}
	var parts []value
	for i, piece := range strings.Split(markerPattern.ReplaceAllString(text, "\ue001$0\ue001"), "\ue001") {
		if number, isHole := strings.CutPrefix(piece, "\ue000"); isHole && i > 0 {
			hole, _ := strconv.Atoi(number)
			parts = append(parts, t.asText(t.holes[min(hole, len(t.holes)-1)]))
		} else if piece != "" {
			parts = append(parts, constant(piece))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	joined := computed(textShape, sum(each(parts, t.code)...))
	joined.plain = !slices.ContainsFunc(parts, func(part value) bool { return !part.plain })
	joined.nonEmpty = slices.ContainsFunc(parts, func(part value) bool { return part.nonEmpty })
	return joined
}

// build gives the value of a marked document. A string that is one variable keeps that variable's type.
func (t *translator) build(marked any) value {
	switch marked := marked.(type) {
	case string:
		if v, isWhole := t.wholeHole(marked); isWhole {
			return v
		}
		return t.interpolate(marked)
	case []any:
		return listValue(each(marked, t.build))
	case map[string]any:
		keys := slices.Sorted(maps.Keys(marked))
		values := each(keys, func(key string) value { return t.build(marked[key]) })
		if slices.ContainsFunc(keys, markerPattern.MatchString) {
			return computed(shape{types: mapType}, t.mapCode(each(keys, func(key string) expr { return t.code(t.interpolate(key)) }), values))
		}
		fields := map[string]value{}
		for i, key := range keys {
			fields[key] = values[i]
		}
		return record(fields)
	}
	return constant(marked)
}

func (t *translator) substitute(content any) value { return t.build(t.mark(content)) }

// asText gives a string as it is, and anything else as JSON.
func (t *translator) asText(v value) value {
	if v.types == stringType && v.present.isTrue() {
		return v
	}
	return t.convert(v, func(v value) value {
		switch {
		case v.types == stringType:
			return v
		case v.isConstant:
			encoded, _ := json.Marshal(v.constant)
			return constant(string(encoded))
		case v.types.has(scalarTypes):
			return computed(shape{types: stringType, plain: true, nonEmpty: true, quantity: v.types == numberType}, call("string", v.code))
		}
		return computed(textShape, call("json.marshal", t.code(v)))
	})
}
