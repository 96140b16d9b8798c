package yamldoc

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	yamlv2 "go.yaml.in/yaml/v2"
)

var (
	libraryError  = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// The libraries count the lines of these problems from 0, and of all others from 1.
	countedFromZero = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
	// These are noticed long after the place to fix, which is where the unfinished part began.
	unfinished = regexp.MustCompile(`^(could not find expected ':'|found unexpected end of stream|did not find expected ',' or)`)
)

// syntaxError places an error of yaml.v3, which gives at most a line, and that only in its message.
func syntaxError(text string, err error) *Error {
	line, problem := lineAndProblem(err)
	// yaml.v3 names the line where the enclosing block began, yaml.v2 the line of the fault.
	if err := yamlv2.Unmarshal([]byte(text), new(struct{})); err != nil && !unfinished.MatchString(problem) {
		if faultLine, same := lineAndProblem(err); same == problem {
			line = faultLine
		}
	}
	offset := firstWordOfLine(text, line)
	switch name := unknownAnchor.FindStringSubmatch(problem); {
	case name != nil:
		offset = strings.Index(text, "*"+name[1])
	case problem == "control characters are not allowed":
		offset = strings.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\t' && !isBreak(r) })
	case strings.HasSuffix(strings.TrimRight(text[:offset], " "), "\t"):
		problem += " (indent with spaces, not tabs)"
	case strings.Contains(text, ":\u00a0") || strings.Contains(text, "\n\u00a0"):
		problem += " (the document has no-break spaces, U+00A0, where YAML needs plain ones)"
	}
	return errorAt(max(offset, 0), "invalid YAML: %s", problem)
}

func lineAndProblem(err error) (line int, problem string) {
	parts := libraryError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1]) // The number is left out for the first line.
	if countedFromZero.MatchString(parts[2]) {
		line++
	}
	return line, parts[2]
}

// firstWordOfLine takes the last line for one that is past the end.
func firstWordOfLine(text string, number int) int {
	start, offset := 0, 0
	for line := range strings.Lines(text) {
		offset = start + len(line) - len(strings.TrimLeft(line, " \t"))
		number--
		if number <= 0 {
			break
		}
		start += len(line)
	}
	return offset
}
