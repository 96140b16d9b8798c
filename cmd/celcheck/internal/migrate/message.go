package migrate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
)

// message gives a validation with the rule's message. No verdict depends on it, so a variable that cannot be translated is left as "…".
func (t *translator) message(r *rule) v1.Validation {
	text := oneLine(r.Validate.Message)
	if r.Validate.Deny != nil && text == "" {
		groups, _ := t.readConditions(r.Validate.Deny.Conditions)
		own := each(slices.Concat(groups.Any, groups.All), func(c condition) string { return oneLine(c.Message) })
		text = strings.Join(slices.DeleteFunc(own, func(message string) bool { return message == "" }), "; ")
	}
	text = cmp.Or(text, "rule "+r.Name+" failed")
	validation := v1.Validation{Message: withoutVariables(text)}
	if variablePattern.MatchString(text) && t.err == nil {
		if computed := t.explain(r.Validate.check, text); !computed.is(quote(validation.Message)) && t.err == nil {
			validation.MessageExpression = format(computed)
		}
		t.err = nil
	}
	return validation
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func withoutVariables(text string) string {
	for variablePattern.MatchString(text) {
		span := variablePattern.FindStringSubmatchIndex(text)
		text = text[:span[2]] + "…" + text[span[3]:]
	}
	return strings.ReplaceAll(text, `\{{`, "{{")
}

var elementVariable = regexp.MustCompile(`\belement(Index)?\d*\b`)

// explain gives the message, for the first element that fails if it is about one.
func (t *translator) explain(c check, text string) expr {
	isAboutElement := elementVariable.MatchString(text) || slices.ContainsFunc(c.ForEach, func(entry checkEach) bool {
		return slices.ContainsFunc(entry.Context, func(e contextEntry) bool { return strings.Contains(text, e.Name) })
	})
	if c.ForEach == nil || !isAboutElement {
		return t.messageCode(text)
	}
	return sum(each(c.ForEach, func(entry checkEach) expr {
		list := t.elements(entry.List)
		if list.present.isFalse() {
			return listOf()
		}
		whole, index, element, release := t.indexed(list)
		defer release()
		fails := t.judgeElement(entry, element, index, func(a answer) expr { return a.yes })
		defer t.enterCheck(entry, element, index)()
		message := t.explain(entry.check, text)
		if readsIndex(entry) || readsIndex(text) {
			return whole.call("transformList", index.code, element.code, fails, message)
		}
		return whole.call("filter", element.code, fails).call("map", element.code, message)
	})...).index(atom("0"))
}

// messageCode writes lists and maps as CEL does. A value that is missing makes the expression fail, and Kubernetes then uses message.
func (t *translator) messageCode(text string) expr {
	var marked string
	t.requiring(func() { marked = t.markText(text) })
	for _, hole := range markerPattern.FindAllString(marked, -1) {
		v, _ := t.wholeHole(hole)
		if v.types.has(listType|mapType) || !v.present.isTrue() && v.types != stringType {
			v = computed(textShape, quote("%s").call("format", listOf(t.codeOrNull(v))))
		}
		marked = strings.Replace(marked, hole, marker(len(t.holes)), 1)
		t.holes = append(t.holes, v)
	}
	message := t.code(t.interpolate(marked))
	if message.precedence != additive && !stringLiteral.MatchString(message.text[:min(2, len(message.text))]+"'") {
		return call("string", message)
	}
	return message
}
