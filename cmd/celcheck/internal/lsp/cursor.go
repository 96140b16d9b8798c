package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
)

// cursor is a place within an expression of an open document.
type cursor struct {
	document *document
	draft    *draft
	*site
}

func (s *server) cursorAt(params protocol.TextDocumentPositionParams) (c cursor, found bool) {
	c.document = s.open[params.TextDocument.URI]
	if c.document == nil {
		return c, false
	}
	c.draft = findDraft(c.document.text, c.document.offset(params.Position), func(offset int) int { return offset })
	if c.draft == nil {
		return c, false
	}
	c.site = findSite(c.draft.source, c.draft.cursor)
	return c, c.site != nil
}

// inDocument places a word of the expression, which is written there as it is.
func (c cursor) inDocument(word span) protocol.Range {
	start := c.draft.place(word.start)
	return c.document.rangeOf(span{start, start + word.end - word.start})
}

func (s *server) Completion(_ context.Context, params *protocol.CompletionParams) (protocol.CompletionResult, error) {
	list := &protocol.CompletionList{Items: []protocol.CompletionItem{}}
	c, found := s.cursorAt(params.TextDocumentPositionParams)
	if !found {
		return list, nil
	}
	// An editor takes a word of YAML to run over dots, so each item says what it replaces.
	typed := protocol.Range{Start: params.Position, End: params.Position}
	typed.Start.Character -= min(uint32(c.draft.cursor-c.start), typed.Start.Character)
	for i, n := range s.namesAt(c.draft, c.site) {
		first, _, _ := strings.Cut(n.detail, "\n")
		list.Items = append(list.Items, protocol.CompletionItem{
			Label: n.text, Kind: n.kind, Detail: protocol.NewOptional(first), Documentation: protocol.String(n.description),
			SortText: protocol.NewOptional(fmt.Sprintf("%04d", i)), TextEdit: &protocol.TextEdit{Range: typed, NewText: n.text},
		})
	}
	return list, nil
}

// Hover is plain text, since a CRD's description is somebody else's and must not become markup.
func (s *server) Hover(_ context.Context, params *protocol.HoverParams) (*protocol.Hover, error) {
	c, found := s.cursorAt(params.TextDocumentPositionParams)
	if !found {
		return nil, nil
	}
	all := s.namesAt(c.draft, c.site)
	i := slices.IndexFunc(all, func(n name) bool {
		return n.text == c.name && c.called == (n.kind == protocol.CompletionItemKindFunction)
	})
	if i < 0 {
		return nil, nil
	}
	heading := strings.TrimSuffix(c.name+": "+all[i].detail, ": ")
	if c.called {
		heading = all[i].detail
	}
	text := strings.TrimSpace(heading + "\n\n" + all[i].description)
	return &protocol.Hover{Contents: &protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: text}, Range: new(c.inDocument(c.span))}, nil
}

// Definition finds one of the policy's variables, or a loop's.
func (s *server) Definition(_ context.Context, params *protocol.DefinitionParams) (protocol.DefinitionResult, error) {
	c, found := s.cursorAt(params.TextDocumentPositionParams)
	if !found {
		return protocol.LocationSlice{}, nil
	}
	if defined, known := c.draft.definitions[c.name]; known && c.receiver == "variables" {
		return protocol.LocationSlice{{URI: c.document.uri, Range: c.document.rangeOf(defined)}}, nil
	}
	if declared, known := c.bound[c.name]; known && c.receiver == "" {
		return protocol.LocationSlice{{URI: c.document.uri, Range: c.inDocument(declared)}}, nil
	}
	return protocol.LocationSlice{}, nil
}
