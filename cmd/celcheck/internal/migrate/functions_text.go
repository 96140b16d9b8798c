package migrate

import (
	"regexp"
	"strings"
)

func (t *translator) toBoolean(args []value) value {
	lower := t.code(args[0]).call("lowerAscii")
	v := boolean(relate(lower, "==", quote("true")))
	v.valid = isOneOf(lower, []expr{quote("true"), quote("false")})
	return v
}

func (t *translator) trimPrefix(args []value) value {
	text, prefix := t.code(args[0]), t.code(args[1])
	return computed(textShape, ternary(text.call("startsWith", prefix), text.call("substring", call("size", prefix)), text))
}

func (t *translator) trim(args []value) value {
	cutset, isKnown := args[1].text()
	if !isKnown || cutset == "" {
		return t.unsupported("trim() of computed characters")
	}
	kept := "[^" + strings.ReplaceAll(regexp.QuoteMeta(cutset), "-", `\-`) + "]"
	return computed(textShape, t.code(args[0]).call("find", quote("(?s)"+kept+"(.*"+kept+")?")))
}

func (t *translator) truncate(args []value) value {
	text, length := t.code(args[0]), t.whole(args[1])
	return computed(textShape, ternary(relate(call("size", text), "<=", length), text, text.call("substring", atom("0"), length)))
}

// groupReference is how Go's regexp names a group in a replacement.
var groupReference = regexp.MustCompile(`\$(\$|\w+|\{\w+\})`)

func (t *translator) regexReplace(args []value, expands bool) value {
	pattern, isKnown := args[0].text()
	compiled, err := regexp.Compile(pattern)
	replacement := t.asText(args[2])
	written := t.code(replacement).call("replace", quote(`\`), quote(`\\`))
	if text, isConstant := replacement.text(); isConstant && isKnown && err == nil {
		text = strings.ReplaceAll(text, `\`, `\\`)
		if expands {
			// Expanding each reference against the numbers of the groups turns it into CEL's \1.
			const numbers = `\0\1\2\3\4\5\6\7\8\9`
			if compiled.NumSubexp() > 9 {
				return t.unsupported("a regular expression with more than nine groups")
			}
			var spans []int
			for group := range compiled.NumSubexp() + 1 {
				spans = append(spans, 2*group, 2*group+2)
			}
			text = string(compiled.ExpandString(nil, text, numbers, spans))
		}
		written = quote(text)
	} else if expands && (!replacement.plain || groupReference.MatchString(written.text)) {
		return t.unsupported("regex_replace_all() with a computed replacement")
	}
	return computed(textShape, call("regex.replace", t.code(t.asText(args[1])), t.code(args[0]), written))
}
