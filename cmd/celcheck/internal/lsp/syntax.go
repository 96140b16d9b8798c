package lsp

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/celgate/celgate/policies/lint"
)

// site is what surrounds the name at the cursor. An expression that is being typed does not parse, so this goes by brackets and dots.
type site struct {
	// name is the whole word, and span its place in the source. Both may be empty.
	name string
	span
	// receiver is the expression before the dot, if there is one.
	receiver string
	called   bool
	// initializer is the type, such as Object.spec, one of whose fields the name is.
	initializer string
	loops       []lint.Loop
	// bound has the place in the source where each loop variable is declared.
	bound map[string]span
}

var (
	stringOrComment = regexp.MustCompile(`(?s)"""(.*?)("""|$)|'''(.*?)('''|$)|"(\\.|[^"\\\n])*("|$)|'(\\.|[^'\\\n])*('|$)|//[^\n]*`)
	loopOpening     = regexp.MustCompile(`\.\s*(all|exists|exists_one|existsOne|transformList|transformMap|transformMapEntry|map|filter|sortBy|optMap|optFlatMap)$`)
	loopVariables   = regexp.MustCompile(`^\(\s*(\w+)\s*,(?:\s*(\w+)\s*,)?`)
	typeName        = regexp.MustCompile(`\b(Object(?:\.\w+)*|JSONPatch)\s*$`)
	lastDot         = regexp.MustCompile(`\.\??\s*$`)
)

// findSite returns nil within a string or a comment.
func findSite(source string, cursor int) *site {
	// Masking keeps the brackets and dots within strings from counting. A string becomes one word.
	masked := []byte(source)
	for _, found := range stringOrComment.FindAllStringIndex(source, -1) {
		text := source[found[0]:found[1]]
		isComment := text[0] == '/'
		if closed := !isComment && len(text) > 1 && text[len(text)-1] == text[0]; found[0] < cursor && (cursor < found[1] || cursor == found[1] && !closed) {
			return nil
		}
		copy(masked[found[0]:], strings.Repeat(map[bool]string{true: " ", false: "_"}[isComment], len(text)))
	}
	code := string(masked)
	s := &site{span: span{len(strings.TrimRightFunc(code[:cursor], isWord)), len(code) - len(strings.TrimLeftFunc(code[cursor:], isWord))}, bound: map[string]span{}}
	s.name, s.called = source[s.start:s.end], strings.HasPrefix(code[s.end:], "(")
	if dot := lastDot.FindStringIndex(code[:s.start]); dot != nil {
		s.receiver = strings.TrimSpace(source[chainStart(code, dot[0]):dot[0]])
	}
	open := openBrackets(code[:s.start])
	for _, at := range open {
		s.enter(source, code[:s.start], at)
	}
	if before := strings.TrimSpace(code[:s.start]); len(open) > 0 && code[open[len(open)-1]] == '{' && strings.ContainsAny(before[len(before)-1:], "{,") {
		s.initializer = strings.TrimSpace(typeName.FindString(code[:open[len(open)-1]]))
	}
	return s
}

// enter notes the loop, if it is one, whose bracket is at some place.
func (s *site) enter(source, code string, bracket int) {
	macro, names := loopOpening.FindStringSubmatchIndex(code[:bracket]), loopVariables.FindStringSubmatchIndex(code[bracket:])
	if macro == nil || names == nil {
		return
	}
	loop := lint.Loop{Over: source[chainStart(code, macro[0]):macro[0]], Macro: code[macro[2]:macro[3]]}
	for pair := range slices.Chunk(names[2:], 2) {
		if pair[0] >= 0 && (loop.Variables == nil || loop.Macro != "map") {
			declared := span{bracket + pair[0], bracket + pair[1]}
			loop.Variables, s.bound[code[declared.start:declared.end]] = append(loop.Variables, code[declared.start:declared.end]), declared
		}
	}
	s.loops = append(s.loops, loop)
}

func isWord(r rune) bool { return r == '_' || r < 0x80 && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// openBrackets lists the places of the brackets that are not closed, the outermost first.
func openBrackets(code string) (open []int) {
	for i, r := range code {
		if strings.ContainsRune("([{", r) {
			open = append(open, i)
		} else if strings.ContainsRune(")]}", r) && len(open) > 0 {
			open = open[:len(open)-1]
		}
	}
	return open
}

// chainStart finds where the chain of fields, indexes and calls begins that ends at some place.
func chainStart(code string, end int) int {
	for {
		end = len(strings.TrimRightFunc(code[:end], unicode.IsSpace))
		for depth := 0; end > 0 && (depth > 0 || strings.ContainsAny(code[end-1:end], ")]}")); end-- {
			if strings.ContainsAny(code[end-1:end], ")]}") {
				depth++
			} else if strings.ContainsAny(code[end-1:end], "([{") {
				depth--
			}
		}
		start := len(strings.TrimRightFunc(code[:end], isWord))
		dot := lastDot.FindStringIndex(code[:start])
		if dot == nil {
			return start
		}
		end = dot[0]
	}
}
