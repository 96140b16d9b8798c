package lint

import (
	"strings"
	"sync"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
)

// newParser expands no macro, so has() and all() stay the calls that the author wrote.
var newParser = sync.OnceValues(func() (*parser.Parser, error) {
	return parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
})

// expression is the syntax of one field of a policy.
type expression struct {
	field, source string
	tree          *ast.AST
	// byteOffsets translates the parser's offsets, which count characters.
	byteOffsets []int
}

// parse panics on an error, because the source has already compiled.
func parse(field, source string) *expression {
	p, err := newParser()
	if err != nil {
		panic(err)
	}
	tree, issues := p.Parse(common.NewTextSource(source))
	if len(issues.GetErrors()) > 0 {
		panic(issues.ToDisplayString())
	}
	e := &expression{field: field, source: source, tree: tree}
	for offset := range source {
		e.byteOffsets = append(e.byteOffsets, offset)
	}
	return e
}

// at is the place of a node: for an operation, that of its operator or opening bracket.
func (e *expression) at(id int64) place {
	span, _ := e.tree.SourceInfo().GetOffsetRange(id)
	return place{e.field, e.byteOffsets[min(max(int(span.Start), 0), len(e.byteOffsets)-1)]}
}

// nameAfter is the place of a name that follows a node's operator, as a field follows its dot.
func (e *expression) nameAfter(id int64, name string) place {
	at := e.at(id)
	at.offset += max(strings.Index(e.source[at.offset:], name), 0)
	return at
}

// nameBefore is the place of a name that precedes a node's operator, as a function precedes its bracket.
func (e *expression) nameBefore(id int64, name string) place {
	at := e.at(id)
	if found := strings.LastIndex(e.source[:at.offset], name); found >= 0 {
		at.offset = found
	}
	return at
}
