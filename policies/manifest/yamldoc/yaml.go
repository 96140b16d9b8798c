package yamldoc

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// What aliases may add to a document. The second is kube-apiserver's limit on a whole request.
const (
	maxAliasFactor = 100
	maxAliasBytes  = 3 << 20
)

// nodeBytes is roughly what a node costs beyond its text, so that a bomb of empty lists has a size too.
const nodeBytes = 8

// yamlParser turns yaml.v3's nodes, which have positions, into the values of yaml.v2, which Kubernetes uses.
type yamlParser struct {
	*tree
	anchors map[*yaml.Node]anchor
	// size counts everything read so far with its aliases expanded; aliased is the part that they added.
	size, aliased int
	// The place of the latest node. Nodes come in the order of the text.
	line, column, offset int
}

type anchor struct {
	node *Node
	size int
}

func (t *tree) parseYAML() (*Node, *Error) {
	p := yamlParser{tree: t, anchors: map[*yaml.Node]anchor{}, line: 1, column: 1}
	decoder := yaml.NewDecoder(strings.NewReader(t.text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxError(t.text, err)
	}
	if err := decoder.Decode(&second); err == nil {
		return nil, errorAt(p.seek(&second), `invalid YAML: documents are separated by a line that holds only "---"`)
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxError(t.text, err)
	}
	return p.value(first.Content[0])
}

// seek returns the offset of a node, counting lines and columns as the YAML library does.
func (p *yamlParser) seek(y *yaml.Node) int {
	for p.offset < len(p.text) && (p.line < y.Line || p.line == y.Line && p.column < y.Column) {
		r, width := utf8.DecodeRuneInString(p.text[p.offset:])
		p.offset += width
		p.column++
		if isBreak(r) && (r != '\r' || !strings.HasPrefix(p.text[p.offset:], "\n")) {
			p.line, p.column = p.line+1, 1
		}
	}
	return p.offset
}

func isBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

func (p *yamlParser) value(y *yaml.Node) (n *Node, err *Error) {
	offset, sizeBefore := p.seek(y), p.size
	p.size += nodeBytes + len(y.Value)
	switch y.Kind {
	case yaml.AliasNode:
		n, err = p.alias(y, offset)
	case yaml.MappingNode:
		n, err = p.fields(y, offset)
	case yaml.SequenceNode:
		n, err = p.items(y, offset)
	default:
		n, err = p.scalar(y, offset)
	}
	if y.Anchor != "" {
		p.anchors[y] = anchor{n, p.size - sizeBefore}
	}
	return n, err
}

func (p *yamlParser) alias(y *yaml.Node, offset int) (*Node, *Error) {
	target, complete := p.anchors[y.Alias]
	if !complete {
		return nil, errorAt(offset, "invalid YAML: anchor '%s' contains itself", y.Value)
	}
	p.size += target.size
	p.aliased += target.size
	if p.aliased > min(maxAliasFactor*len(p.text), maxAliasBytes) {
		return nil, errorAt(offset, "aliases expand the document too far: the limit is %d times its size, and %d MiB",
			maxAliasFactor, maxAliasBytes>>20)
	}
	return target.node, nil
}

func (p *yamlParser) items(y *yaml.Node, offset int) (*Node, *Error) {
	n := p.node(Sequence, offset)
	for i, child := range y.Content {
		item, err := p.within(pathStep{index: i, isIndex: true}, func() (*Node, *Error) { return p.value(child) })
		if err != nil {
			return nil, err
		}
		n.Items = append(n.Items, item)
	}
	return n, nil
}

func (p *yamlParser) fields(y *yaml.Node, offset int) (*Node, *Error) {
	m := p.mapping(offset, len(y.Content)/2)
	for pair := range slices.Chunk(y.Content, 2) {
		key, keyOffset, err := p.key(pair[0])
		if err != nil {
			return nil, err
		}
		value, err := p.within(pathStep{key: key}, func() (*Node, *Error) { return p.value(pair[1]) })
		if err != nil {
			return nil, err
		}
		if key != "<<" || pair[0].Tag != "!!merge" {
			m.write(Field{key, keyOffset, value})
		} else if !m.merge(value) {
			return nil, errorAt(keyOffset, "invalid YAML: << needs a mapping or a list of mappings")
		}
	}
	return m.Node, nil
}

// merge overrides the keys written above it. The YAML specification says otherwise, but Kubernetes does so.
func (m *mapping) merge(value *Node) (ok bool) {
	if m.merged == nil {
		m.merged = map[string]bool{}
	}
	sources := []*Node{value}
	if value.Kind == Sequence {
		sources = value.Items
	}
	for _, source := range slices.Backward(sources) {
		if source.Kind != Mapping {
			return false
		}
		for _, f := range source.Fields {
			if replaced := m.set(f); !replaced {
				m.merged[f.Key] = true
			}
		}
	}
	return true
}

func (p *yamlParser) key(y *yaml.Node) (key string, offset int, err *Error) {
	offset = p.seek(y)
	if _, boolean := oldBooleans[y.Value]; y.Kind == yaml.ScalarNode && y.Tag == "!!str" && y.Anchor == "" && !boolean { // It needs no node.
		p.size += nodeBytes + len(y.Value)
		return y.Value, offset, nil
	}
	n, err := p.value(y)
	if err != nil {
		return "", 0, err
	}
	switch value := n.Scalar.(type) {
	case string:
		return value, offset, nil
	case bool:
		return strconv.FormatBool(value), offset, nil
	case int64:
		return strconv.FormatInt(value, 10), offset, nil
	case float64:
		return strconv.FormatFloat(value, 'g', -1, 32), offset, nil
	}
	if n.Kind == Mapping {
		return "", 0, errorAt(offset, "invalid YAML: a key cannot be a mapping")
	}
	return "", 0, errorAt(offset, "invalid YAML: a key must be a string, a number or a boolean")
}

// oldBooleans are strings in YAML 1.2, but Kubernetes reads YAML 1.1.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (p *yamlParser) scalar(y *yaml.Node, offset int) (*Node, *Error) {
	n := p.node(Scalar, offset)
	if truth, ok := oldBooleans[y.Value]; ok && (y.Style == 0 || y.Tag == "!!bool") {
		n.Scalar = truth
		return n, nil
	}
	if y.Tag == "!!str" {
		n.Scalar = y.Value
		return n, nil
	}
	if err := y.Decode(&n.Scalar); err != nil {
		return nil, errorAt(offset, "invalid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	switch value := n.Scalar.(type) {
	case int:
		n.Scalar = int64(value)
	case uint64:
		n.Scalar = float64(value)
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return nil, errorAt(offset, "%s is not a number that JSON can hold; put it in quotes", y.Value)
		}
		n.Scalar = number(value)
	case time.Time:
		n.Scalar = y.Value
	}
	return n, nil
}
