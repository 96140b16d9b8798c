package policytest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/celgate/celgate/cmd/celcheck/internal/merge"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
	"github.com/celgate/celgate/policies/object"
)

// edit replaces a span of a file. Encoding the whole file again would lose its layout.
type edit struct {
	start, end int
	text       string
}

func (e edit) apply(text string) string { return text[:e.start] + e.text + text[e.end:] }

// update plans to rewrite the case's changes or result.
func (c *testCase) update(r *simulate.Result) (err error) {
	key, value := "result", any(r.Object)
	if c.Changes != nil {
		key, value = "changes", merge.Between(r.Submitted, r.Object)
	}
	refusal := fmt.Errorf("cannot update %s without changing something else: write %s: {} in the case itself, with no anchor or alias", key, key)
	field, own := c.node.Find(key)
	if !own || field.Offset < c.node.Offset || field.Value.Offset < field.Offset {
		return refusal
	}
	var e edit
	if text := c.file.Text; text[c.documentOffset+c.node.Offset] == '{' {
		e, err = flowEdit(text, c.documentOffset+field.Value.Offset, value)
	} else {
		e, err = blockEdit(text, c.documentOffset+field.Offset, key, value)
	}
	if err != nil || !c.changesOnly(e, key, value) {
		return refusal
	}
	c.file.edits = append(c.file.edits, e)
	return nil
}

// changesOnly reads the edited document back, and reports whether it differs from the old one in just the case's key.
func (c *testCase) changesOnly(e edit, key string, value any) bool {
	parse := func(text string) *yamldoc.Node {
		documents := yamldoc.Split(text)
		i := slices.IndexFunc(documents, func(d yamldoc.Document) bool { return d.Offset == c.documentOffset })
		if i < 0 {
			return nil
		}
		root, _, _ := yamldoc.Parse(documents[i].Text)
		return root
	}
	before, after := parse(c.file.Text), parse(e.apply(c.file.Text))
	index := slices.IndexFunc(before.Get("cases").Items, func(n *yamldoc.Node) bool { return n.Offset == c.node.Offset })
	want := before.Value().(object.Map)
	want["cases"].([]any)[index].(object.Map)[key] = value
	return after != nil && reflect.DeepEqual(want, after.Value())
}

// blockEdit replaces a key, at start, and the lines that are indented below it. Their comments move to the top of the new value.
func blockEdit(text string, start int, key string, value any) (edit, error) {
	indent := strings.Repeat(" ", start-strings.LastIndexByte(text[:start], '\n')-1)
	end, offset := start, start
	for line := range strings.Lines(text[start:]) {
		content := strings.TrimSpace(line)
		if offset == start || content != "" && (strings.HasPrefix(line, indent+" ") || strings.HasPrefix(line, indent+"- ")) {
			end = offset + len(strings.TrimRight(line, "\r\n"))
		} else if content != "" && content[0] != '#' {
			break
		}
		offset += len(line)
	}
	comments, err := commentsIn(indent + text[start:end])
	if err != nil {
		return edit{}, err
	}
	encoded, err := manifest.Marshal(value)
	lines := slices.Concat([]string{key + ":"}, comments, strings.Split(strings.TrimSuffix(encoded, "\n"), "\n"))
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	return edit{start, end, strings.Join(lines, newline+indent+"  ")}, err
}

// flowEdit replaces a value in braces or brackets, which ends at the first place where it is whole.
func flowEdit(text string, start int, value any) (edit, error) {
	for end := start + 1; end <= len(text); end++ {
		if text[end-1] != '}' && text[end-1] != ']' {
			continue
		}
		if comments, err := commentsIn(text[start:end]); err == nil && len(comments) == 0 {
			encoded, err := json.Marshal(value)
			return edit{start, end, string(encoded)}, err
		} else if err == nil {
			break
		}
	}
	return edit{}, errors.New("the value has comments, or no end")
}

func commentsIn(text string) (comments []string, err error) {
	var visit func(n *yaml.Node)
	add := func(comment string) {
		for line := range strings.Lines(comment) {
			comments = append(comments, strings.TrimSpace(line))
		}
	}
	visit = func(n *yaml.Node) {
		add(n.HeadComment)
		add(n.LineComment)
		for _, child := range n.Content {
			visit(child)
		}
		add(n.FootComment)
	}
	var root yaml.Node
	err = yaml.Unmarshal([]byte(text), &root)
	visit(&root)
	return comments, err
}

// save makes the edits, the last first so that the others' places hold.
func (f *file) save() error {
	if len(f.edits) == 0 {
		return nil
	}
	slices.SortFunc(f.edits, func(a, b edit) int { return b.start - a.start })
	text := f.Text
	for _, e := range slices.Compact(f.edits) {
		text = e.apply(text)
	}
	return os.WriteFile(f.Name, []byte(text), 0o644)
}
