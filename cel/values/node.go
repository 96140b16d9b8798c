package values

import "github.com/valyala/fastjson"

// Node is parsed JSON, which is valid until its Document parses again. A nil Node stands for a missing value, and has no fields.
type Node fastjson.Value

func (n *Node) raw() *fastjson.Value { return (*fastjson.Value)(n) }

// Get returns a field of an object, or nil.
func (n *Node) Get(key string) *Node { return (*Node)(n.raw().Get(key)) }

// Text returns the bytes of a string, or nil for any other value.
func (n *Node) Text() []byte { return n.raw().GetStringBytes() }

// Int returns the value of an integer, or zero for any other value.
func (n *Node) Int() int { return n.raw().GetInt() }

// IsTrue reports whether the value is the boolean true.
func (n *Node) IsTrue() bool { return n.raw().GetBool() }

// IsNull reports whether the value is null or missing.
func (n *Node) IsNull() bool { return n == nil || n.raw().Type() == fastjson.TypeNull }

// IsObject reports whether the value is an object.
func (n *Node) IsObject() bool { return n != nil && n.raw().Type() == fastjson.TypeObject }

// IsList reports whether the value is a list.
func (n *Node) IsList() bool { return n != nil && n.raw().Type() == fastjson.TypeArray }

// Len counts an object's fields or a list's items.
func (n *Node) Len() int {
	if n.IsObject() {
		return n.raw().GetObject().Len()
	}
	return len(n.raw().GetArray())
}

// Item returns one item of a list.
func (n *Node) Item(i int) *Node { return (*Node)(n.raw().GetArray()[i]) }

// EachField visits an object's fields in the order in which they were written.
func (n *Node) EachField(visit func(key []byte, value *Node)) {
	n.raw().GetObject().Visit(func(key []byte, value *fastjson.Value) { visit(key, (*Node)(value)) })
}

// Delete removes a field of an object.
func (n *Node) Delete(key string) { n.raw().GetObject().Del(key) }
