package yamldoc

import (
	"fmt"
	"strconv"
	"strings"
)

// Kind is the shape of a Node.
type Kind int

const (
	Scalar Kind = iota
	Mapping
	Sequence
)

// Node is a value with aliases and merge keys resolved. It refers to its document's text, so do not keep it.
type Node struct {
	Kind   Kind
	Offset int
	Scalar any // It is nil, or a bool, int64, float64 or string.
	Fields []Field
	Items  []*Node

	text string
}

// Field is one entry of a mapping.
type Field struct {
	Key    string
	Offset int // This is where the key starts.
	Value  *Node
}

// Value returns the node as unstructured JSON that shares nothing with any other result.
func (n *Node) Value() any {
	switch n.Kind {
	case Mapping:
		fields := make(map[string]any, len(n.Fields))
		for _, f := range n.Fields {
			fields[f.Key] = f.Value.Value()
		}
		return fields
	case Sequence:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	}
	return n.Scalar
}

// Get follows keys through mappings. It returns nil when one is missing.
func (n *Node) Get(keys ...string) *Node {
	if len(keys) == 0 {
		return n
	}
	for _, f := range n.Fields {
		if f.Key == keys[0] {
			return f.Value.Get(keys[1:]...)
		}
	}
	return nil
}

// GetString is Get for a string. It returns "" for anything else.
func (n *Node) GetString(keys ...string) string {
	if found := n.Get(keys...); found != nil {
		text, _ := found.Scalar.(string)
		return text
	}
	return ""
}

// Find follows a field path such as spec.rules[0].name as far as the document goes.
// It returns the last field that it reached, and whether that is the whole path.
// A sequence's item, and n itself, count as fields with no key.
func (n *Node) Find(path string) (last Field, whole bool) {
	last = Field{Offset: n.Offset, Value: n}
	for path != "" {
		next, rest, ok := last.Value.step(strings.TrimPrefix(path, "."))
		if !ok {
			return last, false
		}
		last, path = next, rest
	}
	return last, true
}

func (n *Node) step(path string) (next Field, rest string, ok bool) {
	if n.Kind == Sequence {
		index, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		i, err := strconv.Atoi(index)
		if err != nil || i < 0 || i >= len(n.Items) {
			return Field{}, "", false
		}
		return Field{Offset: n.Items[i].Offset, Value: n.Items[i]}, rest, true
	}
	// Keys may hold dots and brackets, so the longest key that fits wins.
	for _, f := range n.Fields {
		after, found := strings.CutPrefix(path, f.Key)
		if strings.HasPrefix(path, "[") {
			after, found = strings.CutPrefix(path, "["+f.Key+"]")
		}
		fits := found && len(after) < len(path) && (after == "" || after[0] == '.' || after[0] == '[')
		if fits && (!ok || len(after) < len(rest)) {
			next, rest, ok = f, after, true
		}
	}
	return next, rest, ok
}

// Describe says what sort of value the node is, for a message.
func (n *Node) Describe() string {
	switch n.Kind {
	case Mapping:
		return "a mapping"
	case Sequence:
		return "a list"
	}
	switch value := n.Scalar.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return fmt.Sprintf("the boolean %t", value)
	default:
		return fmt.Sprintf("the number %v", value)
	}
}
