package yamldoc

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Error is a reason why a document cannot be read.
type Error struct {
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Duplicate is a key that its mapping already has. The later value is kept.
type Duplicate struct {
	Path   *field.Path
	Key    string
	Offset int
}

// Parse reads one document. An empty one gives a nil root.
func Parse(text string) (root *Node, duplicates []Duplicate, err *Error) {
	if countValues(text) > maxValues {
		return nil, nil, errorAt(0, "the document has more than the limit of %d values; split it into several", maxValues)
	}
	t := tree{text: text}
	// YAML parsers refuse some JSON, such as an escaped surrogate pair.
	if opensWithBrace(text) && json.Valid([]byte(text)) {
		root, err = t.parseJSON()
	} else {
		root, err = t.parseYAML()
	}
	if err != nil || root == nil || root.Kind == Scalar && root.Scalar == nil {
		return nil, nil, err
	}
	return root, t.duplicates, nil
}

// maxValues bounds the memory of parsing, which is some hundred bytes for a value however short it is.
// It is more than the largest object that kube-apiserver accepts can hold.
const maxValues = 2_000_000

// countValues counts the signs that start a field or an item. Those within strings count too.
func countValues(text string) (count int) {
	if len(text) <= maxValues {
		return 0
	}
	for _, sign := range []string{"- ", "-\n", "-\r", "-\t", "? ", "?\n", "[", "{"} {
		count += strings.Count(text, sign)
	}
	return count + max(strings.Count(text, ","), strings.Count(text, ":"))
}

// tree is what the YAML and JSON parsers share while they build a document's nodes.
type tree struct {
	text       string
	duplicates []Duplicate
	path       []pathStep // It leads to the value being read.
}

// pathStep is a key, or else an index.
type pathStep struct {
	key     string
	index   int
	isIndex bool
}

func (t *tree) node(kind Kind, offset int) *Node {
	return &Node{Kind: kind, Offset: offset, text: t.text}
}

// within reads the value that is one step further down.
func (t *tree) within(step pathStep, read func() (*Node, *Error)) (*Node, *Error) {
	t.path = append(t.path, step)
	n, err := read()
	t.path = t.path[:len(t.path)-1]
	return n, err
}

func (t *tree) fieldPath() (path *field.Path) {
	for _, step := range t.path {
		if step.isIndex {
			path = path.Index(step.index)
		} else {
			path = path.Child(step.key)
		}
	}
	return path
}

// mapping builds a Node in which each key occurs once.
type mapping struct {
	*Node
	tree   *tree
	index  map[string]int  // It is nil while there are few fields.
	merged map[string]bool // These keys have come only from a merge.
}

// fewFields are found more quickly without an index.
const fewFields = 16

func (t *tree) mapping(offset, size int) mapping {
	n := t.node(Mapping, offset)
	n.Fields = slices.Grow(n.Fields, size)
	return mapping{Node: n, tree: t}
}

// write adds a field that the mapping spells out, as opposed to one that it merges in.
func (m *mapping) write(f Field) {
	if replaced := m.set(f); replaced && !m.merged[f.Key] {
		m.tree.duplicates = append(m.tree.duplicates, Duplicate{m.tree.fieldPath().Child(f.Key), f.Key, f.Offset})
	}
	delete(m.merged, f.Key)
}

func (m *mapping) set(f Field) (replaced bool) {
	i, replaced := m.index[f.Key]
	if m.index == nil {
		i = slices.IndexFunc(m.Fields, func(known Field) bool { return known.Key == f.Key })
		replaced = i >= 0
	}
	if replaced {
		m.Fields[i] = f
		return true
	}
	m.Fields = append(m.Fields, f)
	if m.index == nil && len(m.Fields) > fewFields {
		m.index = map[string]int{}
	}
	for next := len(m.index); m.index != nil && next < len(m.Fields); next++ {
		m.index[m.Fields[next].Key] = next
	}
	return false
}

// number gives a float the type it has once kubectl has sent it as JSON, where 1.0 is written 1.
func number(value float64) any {
	if whole, err := strconv.ParseInt(strconv.FormatFloat(value, 'f', -1, 64), 10, 64); err == nil {
		return whole
	}
	return value
}

func errorAt(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Message: fmt.Sprintf(format, args...)}
}
