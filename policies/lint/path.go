package lint

import (
	"regexp"
	"strings"
)

var identifier = regexp.MustCompile(`^[_a-zA-Z][_a-zA-Z0-9]*$`)

// fieldPath spells a field or key as CEL would.
func fieldPath(parent, name string) string {
	if identifier.MatchString(name) {
		return parent + "." + name
	}
	return parent + "['" + name + "']"
}

func itemPath(parent string) string { return parent + "[]" }

// siblingsOf stands for all fields of the record that path is a field of.
func siblingsOf(path string) string { return path[:strings.LastIndexByte(path, '.')+1] + "*" }

// within says whether path is outer or a part of it.
func within(path, outer string) bool {
	rest, found := strings.CutPrefix(path, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func anyWithin(all paths, outer string) bool {
	for path := range all {
		if within(path, outer) {
			return true
		}
	}
	return false
}
