package policies

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies/kinds"
)

// habits are names from other languages and from other uses of CEL, each with what to write here.
var habits = map[string]string{
	"len": `did you mean "size"?`, "length": `did you mean "size"?`, "count": `did you mean "size"?`,
	"any": `did you mean "exists"?`, "some": `did you mean "exists"?`, "every": `did you mean "all"?`,
	"lower": `did you mean "lowerAscii"?`, "toLower": `did you mean "lowerAscii"?`, "toLowerCase": `did you mean "lowerAscii"?`,
	"upper": `did you mean "upperAscii"?`, "toUpper": `did you mean "upperAscii"?`, "toUpperCase": `did you mean "upperAscii"?`,
	"hasPrefix": `did you mean "startsWith"?`, "hasSuffix": `did you mean "endsWith"?`, "strip": `did you mean "trim"?`, "str": `did you mean "string"?`,
	"True": `did you mean "true"?`, "False": `did you mean "false"?`, "None": `did you mean "null"?`, "nil": `did you mean "null"?`,
	"self":     `that is a CRD rule's name for it; did you mean "object"?`,
	"oldSelf":  `that is a CRD rule's name for it; did you mean "oldObject"?`,
	"spec":     "write object.spec",
	"metadata": "write object.metadata",
	"keys":     "a loop over a map visits its keys, as in labels.all(key, ...)",
	"get":      "write map[?'key'].orValue(default)",
	"includes": "write item in list, or text.contains(part)",
	"isEmpty":  "write size(x) == 0",
	"toString": "write string(x)",
	"params":   "give the policy a spec.paramKind, and its binding a paramRef",
}

// mistakes are told by cel-go's message, and by how the source goes on from the place that it names.
var mistakes = []struct {
	message, source *regexp.Regexp
	hint            string
}{
	{regexp.MustCompile(`invalid argument to has\(\)`), nil, "has() takes a field; for a key write 'key' in map, or map[?'key'].hasValue()"},
	{regexp.MustCompile(`'_[<>]=?_' applied to '.*(Quantity|Semver)`), nil, "compare these with isLessThan(), isGreaterThan() or compareTo(), as in a.compareTo(b) <= 0"},
	{regexp.MustCompile(`'_[-+]_' applied to '.*Quantity`), nil, "use add() and sub() on quantities"},
	{regexp.MustCompile(`'_==_' applied to '.*Quantity`), nil, "make a quantity of the other side too, as in quantity('1Gi')"},
	{regexp.MustCompile(`'_\+_' applied to '\((string, \w+|\w+, string)\)`), nil, "convert the other side with string()"},
	{regexp.MustCompile(`'contains' applied to '(list|map)`), nil, "write item in collection"},
	{regexp.MustCompile(`applied to '.*optional`), nil, "a value read with ? is an optional; end it with .orValue(default) or .hasValue()"},
	{regexp.MustCompile(`invalid matches argument`), regexp.MustCompile(`^[^\n]*\(\?<?[=!]`), lookaround},
	{regexp.MustCompile(`invalid matches argument`), regexp.MustCompile(`^r?['"]\*`), "this is a regular expression and no glob; write .* for *"},
	{regexp.MustCompile(`token recognition error at: '['"].*\\`), nil, `a backslash must be doubled in a string, or the string be raw, as in r'\d+'`},
	{regexp.MustCompile(`Syntax error`), regexp.MustCompile(`^=[^=]`), "write == to compare"},
	{regexp.MustCompile(`Syntax error`), regexp.MustCompile(`^(and|or)\b`), "write && for and, and || for or"},
	{regexp.MustCompile(`Syntax error`), regexp.MustCompile(`^not in\b`), "write !(item in collection)"},
	{regexp.MustCompile(`does not support field selection`), regexp.MustCompile(`^\.(length|size|len|count)\b`), "write .size()"},
	{regexp.MustCompile(`expected type '.*' but found '`), nil, "the items of a literal must have one type; wrap each in dyn()"},
}

const lookaround = "RE2 has no lookahead or lookbehind; use a second test, as in !x.matches(...)"

var (
	undeclared     = regexp.MustCompile(`^undeclared reference to '([^']*)'`)
	undefinedField = regexp.MustCompile(`^undefined field '([^']*)'`)
	// selectedKey finds the start of a key that has been written as a field, up to the sign that ends the field.
	selectedKey = regexp.MustCompile(`\.\??(?:labels|annotations|data|matchLabels|nodeSelector|limits|requests)\.\??([\w./-]*[-/])$`)
	keyRest     = regexp.MustCompile(`^[\w./-]*\w`)
)

// withHints says how to mend the errors that people often make, and drops those that only follow from one.
func withHints(issues []cel.Issue, source string, r role, options cel.Options) (hinted []cel.Issue) {
	var unknownLoops []*regexp.Regexp
	for _, issue := range issues {
		if name := undeclared.FindStringSubmatch(issue.Message); name != nil {
			unknownLoops = append(unknownLoops, regexp.MustCompile(`\.`+regexp.QuoteMeta(name[1])+`\(\s*(\w+)\s*,`))
		}
	}
	for _, issue := range issues {
		issue.Message = strings.TrimSuffix(issue.Message, " (in container '')")
		isLoopVariable := func(loop *regexp.Regexp) bool {
			return slices.ContainsFunc(loop.FindAllStringSubmatch(source, -1), func(found []string) bool { return issue.Message == "undeclared reference to '"+found[1]+"'" })
		}
		if slices.ContainsFunc(unknownLoops, isLoopVariable) {
			continue
		}
		offset := offsetOfIssue(source, issue)
		if hint := hintFor(issue.Message, source[:offset], source[offset:], r, options); hint != "" {
			issue.Message += "; " + hint
		}
		hinted = append(hinted, issue)
	}
	return hinted
}

func hintFor(message, before, after string, r role, options cel.Options) string {
	if start := selectedKey.FindStringSubmatch(before); start != nil {
		return fmt.Sprintf("a key with - or / in it needs brackets, as in ['%s%s']", start[1], keyRest.FindString(after))
	}
	if name := undeclared.FindStringSubmatch(message); name != nil {
		return hintForName(name[1], strings.HasPrefix(after, "("), r, options)
	}
	if name := undefinedField.FindStringSubmatch(message); name != nil && strings.HasSuffix(before, "variables") {
		return cmp.Or(strings.TrimPrefix(Suggest(name[1], variableNames(options)), "; "), "define it in spec.variables, above any variable that uses it")
	}
	if name := undefinedField.FindStringSubmatch(message); name != nil {
		request := kinds.RequestType()
		user, _ := request.Field("userInfo")
		return strings.TrimPrefix(Suggest(name[1], slices.Concat(request.FieldNames(), user.FieldNames())), "; ")
	}
	if strings.HasPrefix(message, "Syntax error") && strings.HasSuffix(" "+before, " not ") {
		return "write ! for not"
	}
	for _, m := range mistakes {
		if m.message.MatchString(message) && (m.source == nil || m.source.MatchString(after)) {
			return m.hint
		}
	}
	return ""
}

func variableNames(options cel.Options) (names []string) {
	for _, v := range options.Variables {
		names = append(names, v.Name)
	}
	return names
}

func hintForName(name string, called bool, r role, options cel.Options) string {
	switch {
	case name == "variables" && r == conditionRole:
		return "a matchCondition cannot use variables; write the expression out"
	case name == "variables":
		return "define some in spec.variables"
	case name == "authorizer":
		return "it cannot be asked here; ask in a variable or a validation"
	case slices.Contains(variableNames(options), name):
		return fmt.Sprintf("did you mean %q?", "variables."+name)
	case !options.Extended && isExtension(name, called):
		return "only celgate has it, for a policy with the annotation " + ExtendedCELAnnotation + `: "true"`
	}
	for later := Version(options.Version.Minor()) + 1; later <= cel.Newest; later++ {
		if slices.Contains(functionNames(later, false), name) {
			return fmt.Sprintf("Kubernetes %s does not accept it, and %s does", options.Version, later)
		}
	}
	candidates := []string{"object", "oldObject", "request", "namespaceObject", "params", "variables", "authorizer"}
	if called {
		candidates = functionNames(options.Version, options.Extended)
	}
	return cmp.Or(habits[name], strings.TrimPrefix(Suggest(name, candidates), "; "))
}

func isExtension(name string, called bool) bool {
	isNamed := func(f cel.Function) bool {
		return called && f.Name == name || !called && strings.HasPrefix(f.Name, name+".")
	}
	return name == cel.ResourceVarName || slices.ContainsFunc(cel.Functions(cel.Newest, true), isNamed) && !slices.ContainsFunc(cel.Functions(cel.Newest, false), isNamed)
}

// functionNames has the first part of a name such as format.dns1123Label, which is what an error names.
func functionNames(v Version, extended bool) (names []string) {
	for _, f := range cel.Functions(v, extended) {
		first, _, _ := strings.Cut(f.Name, ".")
		names = append(names, first)
	}
	return names
}

// resultHint ends the message of an error that is about the whole expression.
func resultHint(detail string, r role) string {
	switch {
	case strings.Contains(detail, "Perl syntax: `(?") || strings.Contains(detail, "invalid named capture: `(?<"):
		return "; " + lookaround
	case strings.HasSuffix(detail, "to bool but got dyn"):
		return "; a field has no known type, so compare it, as in x == true"
	case strings.HasSuffix(detail, "but got dyn") && (r == messageRole || r == annotationRole):
		return "; wrap it in string()"
	case strings.HasPrefix(detail, "must evaluate to") && strings.Contains(detail, "but got optional"):
		return "; end it with .orValue(default) or .hasValue()"
	}
	return ""
}
