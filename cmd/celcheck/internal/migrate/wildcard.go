package migrate

import (
	"regexp"
	"slices"
	"strings"
)

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

func wildcardRegexp(pattern string) string {
	return "(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$"
}

func matchesWildcard(pattern, text string) bool {
	if !hasWildcard(pattern) || pattern == "*" {
		return pattern == text || pattern == "*"
	}
	return regexp.MustCompile(wildcardRegexp(pattern)).MatchString(text)
}

// wildcard compares a string with a pattern in which * is any text and ? is any character.
func (t *translator) wildcard(text, pattern value) expr {
	if written, isKnown := pattern.text(); isKnown {
		return t.matchesAny(text, written)
	}
	return or(t.equal(text, pattern), t.computedWildcard(t.code(text), pattern))
}

// computedWildcard holds when a pattern that is not a constant has wildcards, and matches.
func (t *translator) computedWildcard(text expr, pattern value) expr {
	return and(t.hasWildcard(pattern), text.call("matches", regexpOf(t.code(pattern))))
}

func (t *translator) hasWildcard(pattern value) expr {
	if known, isKnown := pattern.text(); isKnown || pattern.plain {
		return truth(hasWildcard(known))
	}
	return t.code(pattern).call("matches", quote("[*?]"))
}

// matchesOneOf holds when a pattern has wildcards, and matches one of some strings.
func (t *translator) matchesOneOf(texts, pattern value) expr {
	return and(t.hasWildcard(pattern), t.exists(texts, func(text value) expr { return t.code(text).call("matches", regexpOf(t.code(pattern))) }))
}

// regexpOf turns a pattern into a regular expression at run time. Between \Q and \E, text stands for itself.
func regexpOf(pattern expr) expr {
	for _, pair := range [][2]string{{`\E`, `\E\\E\Q`}, {"*", `\E.*\Q`}, {"?", `\E.\Q`}} {
		pattern = pattern.call("replace", quote(pair[0]), quote(pair[1]))
	}
	return sum(quote(`(?s)^\Q`), pattern, quote(`\E$`))
}

// matchesAny compares a string with constant patterns, by the plainest test for each.
func (t *translator) matchesAny(text value, patterns ...string) expr {
	if known, isKnown := text.text(); isKnown {
		return truth(slices.ContainsFunc(patterns, func(pattern string) bool { return matchesWildcard(pattern, known) }))
	}
	code := t.code(text)
	var exact, tests []expr
	for _, pattern := range patterns {
		switch core := strings.Trim(pattern, "*"); {
		case !hasWildcard(pattern) && !slices.ContainsFunc(exact, quote(pattern).is):
			exact = append(exact, quote(pattern))
		case !hasWildcard(pattern):
		case core == "":
			return always
		case core == "?" && pattern != core:
			tests = append(tests, t.truthy(text))
		case hasWildcard(core):
			tests = append(tests, code.call("matches", quote(wildcardRegexp(pattern))))
		case pattern[0] != '*':
			tests = append(tests, code.call("startsWith", quote(core)))
		case pattern[len(pattern)-1] != '*':
			tests = append(tests, code.call("endsWith", quote(core)))
		default:
			tests = append(tests, code.call("contains", quote(core)))
		}
	}
	return or(isOneOf(code, exact), or(tests...))
}
