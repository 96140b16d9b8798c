package migrate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies/object"
)

// operation is one of patchesJson6902.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	From  string `json:"from"`
	Value any    `json:"value"`
}

// quotedMark starts a string that YAML has in quotes. A variable that is all of it still gives a string.
const quotedMark = "\ue002"

// jsonPatch translates patchesJson6902. Kyverno makes missing parents, and takes the removal of what is missing for done.
func (t *translator) jsonPatch(text string) (steps []step) {
	defer t.at(".patchesJson6902")()
	operations, err := readOperations(t.markText(text))
	if err != nil {
		t.refuse("it is no JSON patch: %s", t.unmarked(err.Error()))
	}
	p := patcher{translator: t, written: map[string]value{}}
	for _, o := range operations {
		steps = append(steps, p.apply(o)...)
	}
	return steps
}

func readOperations(marked string) (operations []operation, err error) {
	var root yamlv3.Node
	if err := yamlv3.Unmarshal([]byte(marked), &root); err != nil {
		return nil, err
	}
	var markQuotes func(*yamlv3.Node)
	markQuotes = func(node *yamlv3.Node) {
		if node.Style != 0 && node.Value != "" && markerPattern.FindString(node.Value) == node.Value {
			node.Value = quotedMark + node.Value
		}
		for _, child := range node.Content {
			markQuotes(child)
		}
	}
	markQuotes(&root)
	var content any
	text, err := yamlv3.Marshal(&root)
	if err == nil {
		err = yaml.Unmarshal(text, &content)
	}
	if err == nil {
		err = object.DecodeStrictly(content, &operations)
	}
	return operations, err
}

// patcher follows the operations of one patch. Guards can see only the object as it was, so it notes what has been written since.
type patcher struct {
	*translator
	written map[string]value
	// made are the parents that are sure to be there, and shifted the lists whose items have moved.
	made, shifted []string
}

func (p *patcher) apply(o operation) []step {
	path := p.parsePointer(o.Path)
	if len(path) == 0 {
		p.refuse("%q is not the path of a field", p.unmarked(o.Path))
		return nil
	}
	parents, target := p.walk(path, o.Op == "add")
	var s step
	written := p.build(o.Value)
	switch o.Op {
	case "add":
		s = p.add(always, path, written)
	case "replace":
		p.required = and(p.required, target.present)
		s = p.patchStep(always, o.Op, path, "value: "+p.codeOrNull(written).within(disjunction))
	case "remove":
		s, written = p.patchStep(target.present, o.Op, path), null
	case "copy", "move":
		from := p.parsePointer(o.From)
		_, written = p.walk(from, false)
		s = p.patchStep(always, o.Op, path, "from: "+p.pointerCode(from).text)
		if o.Op == "move" {
			p.written[p.pointerCode(from).text] = null
		}
	default:
		p.unsupported(fmt.Sprintf("the operation %q", o.Op))
	}
	last := path[len(path)-1]
	if text, _ := last.text(); o.Op == "replace" || !isIndex(last) {
		p.written[p.pointerCode(path).text] = written
	} else if text != "-" && text != "-1" || o.Op == "remove" {
		p.shifted, s.inserts = append(p.shifted, p.pointerCode(path[:len(path)-1]).text), !last.isConstant
	}
	return append(parents, s)
}

func (p *patcher) parsePointer(marked string) (path pointer) {
	for _, token := range strings.Split(strings.TrimPrefix(marked, quotedMark), "/")[1:] {
		v := p.build(strings.NewReplacer("~1", "/", "~0", "~").Replace(token))
		if !v.isConstant && v.types != numberType {
			// A computed token is written as a pointer has it, so its escapes are undone here.
			v = p.asText(v)
			if !v.identifier || v.name == "key" {
				v = computed(textShape, p.code(v).call("replace", quote("~1"), quote("/")).call("replace", quote("~0"), quote("~")))
			}
		}
		path = append(path, v)
	}
	return path
}

func isIndex(token value) bool {
	text, _ := token.text()
	_, err := strconv.Atoi(text)
	return token.types == numberType || text == "-" || err == nil
}

// walk gives what is at a path. With makesParents, it also gives the steps that make whatever is missing on the way.
func (p *patcher) walk(path pointer, makesParents bool) (steps []step, v value) {
	v = p.resourceValue("object")
	for i, token := range path {
		key := p.pointerCode(path[:i+1]).text
		isLast := i == len(path)-1
		if slices.Contains(p.shifted, p.pointerCode(path[:i]).text) && !isLast {
			return nil, p.unsupported("a path through a list that the same patch has reordered")
		}
		v = p.child(v, token)
		if earlier, isWritten := p.written[key]; isWritten {
			v = earlier
		}
		if !makesParents || isLast || v.present.isTrue() || slices.Contains(p.made, key) {
			continue
		}
		empty := emptyValues[mapType]
		if isIndex(path[i+1]) && !v.isKeyed() {
			empty = emptyValues[listType]
		}
		steps, p.made = append(steps, p.makeParent(v, path[:i+1], empty)), append(p.made, key)
	}
	return steps, v
}

func (p *patcher) child(v, token value) value {
	if !isIndex(token) || v.types == mapType {
		return p.member(v, p.asText(token), false)
	}
	if token.types == numberType {
		if element, isCurrent := p.scope.elements[p.code(v.bare()).index(token.code).text]; isCurrent {
			return element
		}
		return p.itemAt(v, token)
	}
	index, err := strconv.Atoi(token.constant.(string))
	if err != nil {
		return null
	}
	return p.index(v, index)
}
