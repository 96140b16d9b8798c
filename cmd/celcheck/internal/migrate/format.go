package migrate

import (
	"regexp"
	"strings"
)

const (
	lineWidth = 100
	indent    = "  "
)

// macroStart is the variables of a macro, which stay on the line of its name.
var macroStart = regexp.MustCompile(`^(?:\w+, ){1,2}`)

// chainLink is a call before which a chain of several is broken.
var chainLink = regexp.MustCompile(`\.(filter|map|transformList|exists|all|replace)\(`)

// format breaks an expression that is too long for one line at its loosest operators, and then within its brackets.
func format(e expr) string { return layOut(e.String(), "") }

func layOut(text, margin string) string {
	if len(margin)+len(text) <= lineWidth {
		return text
	}
	outline := outermost(text)
	for _, separator := range []string{", ", " ? ", " || ", " && ", " + "} {
		if strings.Contains(outline, separator) {
			return breakAt(separator, text, outline, margin)
		}
	}
	if links := chainLink.FindAllStringIndex(outline, -1); len(links) > 1 {
		last := links[len(links)-1][0]
		head := layOut(text[:last], margin)
		if strings.HasSuffix(head, "\n"+margin+")") {
			return head + layOut(text[last:], margin)
		}
		return head + "\n" + margin + indent + layOut(text[last:], margin+indent)
	}
	start, end := longestGroup(outline)
	if end-start < lineWidth/4 || text[start] == '?' {
		return text
	}
	head, inner := text[:start], text[start:end]
	if text[start-1] == '(' {
		variables := macroStart.FindString(inner)
		head, inner = head+strings.TrimSpace(variables), inner[len(variables):]
	}
	return layOut(head, margin) + "\n" + margin + indent + layOut(inner, margin+indent) + "\n" + margin + layOut(text[end:], margin)
}

func breakAt(separator, text, outline, margin string) string {
	var out strings.Builder
	if separator == " ? " {
		question, colon := strings.Index(outline, " ? "), strings.Index(outline, " : ")
		inner := margin + indent
		return layOut(text[:question], margin) + "\n" + inner + "? " + layOut(text[question+3:colon], inner+indent) + "\n" + inner + ": " + layOut(text[colon+3:], inner+indent)
	}
	column := len(margin)
	for start := 0; start < len(text); {
		end := len(text)
		if next := strings.Index(outline[start:], separator); next >= 0 {
			end = start + next + len(separator) - 1
		}
		part := layOut(text[start:end], margin)
		// Strings in a list share their lines.
		if start > 0 && separator == ", " && part[0] == '\'' && !strings.Contains(outline[start:end], ":") && column+len(part) < lineWidth {
			out.WriteString(" ")
		} else if start > 0 {
			out.WriteString("\n" + margin)
			column = len(margin)
		}
		out.WriteString(part)
		column, start = column+len(part)+1, end+1
	}
	return out.String()
}

const hidden = '\x00'

// outermost hides the strings of a text and what is within its pairs of brackets. The offsets stay the same.
func outermost(text string) string {
	outline := []byte(stringLiteral.ReplaceAllStringFunc(text, func(literal string) string { return strings.Repeat("s", len(literal)) }))
	var open []int
	for i, c := range outline {
		switch {
		case c == '(' || c == '[' || c == '{':
			open = append(open, i)
		case (c == ')' || c == ']' || c == '}') && len(open) > 0:
			if len(open) == 1 {
				clear(outline[open[0]+1 : i])
			}
			open = open[:len(open)-1]
		}
	}
	return string(outline)
}

func longestGroup(outline string) (start, end int) {
	for i, from := 0, 0; i < len(outline); i++ {
		if outline[i] != hidden {
			from = i + 1
		} else if i+1-from > end-start {
			start, end = from, i+1
		}
	}
	return start, end
}
