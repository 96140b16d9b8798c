package policies

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Containers selects by name and by image. A container must match one pattern of each list that is given. In a pattern, * is any text.
type Containers struct {
	Names  []string `json:"names"`
	Images []string `json:"images"`
}

// Has reports whether a container is selected.
func (c *Containers) Has(name, image string) bool {
	return matchesAny(c.Names, name) && matchesAny(c.Images, image)
}

func matchesAny(patterns []string, text string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return matchesPattern(pattern, text) })
}

// matchesPattern differs from path.Match in that * also matches a slash, as it does in Kyverno.
func matchesPattern(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	rest, found := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 || !found {
		return found && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, found = strings.Cut(rest, part); !found {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

func (v *validator) containers(path *field.Path, c *Containers) {
	switch patterns := slices.Concat(c.Names, c.Images); {
	case len(patterns) == 0:
		v.add(field.Required(path, "give names or images"))
	case slices.ContainsFunc(patterns, func(pattern string) bool { return strings.Trim(pattern, "* ") == "" }):
		v.invalid(path, patterns, "a pattern must not be empty, or match every container")
	}
}
