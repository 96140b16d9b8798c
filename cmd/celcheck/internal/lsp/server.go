// Package lsp is a language server for policies. Its diagnostics are those of the command, and it completes, describes and
// finds what the CEL within the YAML refers to.
package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/lint"
)

// Project is the command's way of reading and checking.
type Project struct {
	// Read takes the settings of a folder, and reads its files.
	Read func(folder string) ([]policies.Source, error)
	// Check also gives those of the sources that matter.
	Check  func([]policies.Source) (*policies.Loaded, []policies.Source)
	Linter *lint.Linter
}

// server takes one message at a time, so that a question is never about an older text than the client's.
type server struct {
	protocol.UnimplementedServer
	Project
	client protocol.Client

	root string
	open map[uri.URI]*document
	// saved are the workspace's files that matter, as they were at the last save.
	saved    []policies.Source
	schemas  schemas
	shutDown bool
	exited   chan struct{}
}

// Serve answers one client until it leaves.
func Serve(ctx context.Context, in io.Reader, out io.Writer, project Project) error {
	connection := jsonrpc2.NewConn(jsonrpc2.NewStream(stream{io.NopCloser(in), out}), jsonrpc2.WithCodec(codec{}))
	s := &server{Project: project, client: protocol.ClientDispatcher(connection), open: map[uri.URI]*document{}, exited: make(chan struct{})}
	handle := protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler)
	connection.Go(ctx, func(ctx context.Context, request *jsonrpc2.Request) (result any, err error) {
		defer func() {
			// A fault of ours over one half-typed text must not end the editor's session.
			if r := recover(); r != nil {
				result, err = nil, fmt.Errorf("celcheck failed: %v", r)
			}
			if !request.IsCall() {
				result, err = nil, nil // An error would end the connection, and a client may send notifications that we do not know.
			}
		}()
		return handle(ctx, request)
	})
	select {
	case <-connection.Done():
		return nil
	case <-s.exited:
		if !s.shutDown {
			return errors.New("the client ended the language server without shutting it down")
		}
		return nil
	}
}

type stream struct {
	io.ReadCloser
	io.Writer
}

// codec knows the protocol's union types.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

func (s *server) Initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	if folders, _ := params.WorkspaceFolders.Get(); len(folders) > 0 {
		s.root = folders[0].URI.FsPath()
	} else if root := params.RootURI; root != nil { //nolint:staticcheck // Some clients send nothing else.
		s.root = root.FsPath()
	}
	yes := protocol.Boolean(true)
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "celcheck", Version: protocol.NewOptional(report.Version())},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync:   &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: yes},
			CompletionProvider: &protocol.CompletionOptions{TriggerCharacters: []string{".", "?", "{"}},
			HoverProvider:      yes, DefinitionProvider: yes, CodeActionProvider: yes,
		},
	}, nil
}

func (s *server) Shutdown(context.Context) error {
	s.shutDown = true
	return nil
}

func (s *server) Exit(context.Context) error {
	close(s.exited)
	return nil
}

func (s *server) DidOpen(ctx context.Context, params *protocol.DidOpenTextDocumentParams) error {
	opened := params.TextDocument
	s.open[opened.URI] = &document{uri: opened.URI, text: opened.Text, version: opened.Version}
	return s.reread(ctx, opened.URI)
}

func (s *server) DidSave(ctx context.Context, params *protocol.DidSaveTextDocumentParams) error {
	return s.reread(ctx, params.TextDocument.URI)
}

func (s *server) DidChange(ctx context.Context, params *protocol.DidChangeTextDocumentParams) error {
	d := s.open[params.TextDocument.URI]
	for _, change := range params.ContentChanges {
		if whole, ok := change.(*protocol.TextDocumentContentChangeWholeDocument); ok && d != nil {
			d.text, d.version = whole.Text, params.TextDocument.Version
		}
	}
	_, err := s.publish(ctx, params.TextDocument.URI, s.saved)
	return err
}

func (s *server) DidClose(ctx context.Context, params *protocol.DidCloseTextDocumentParams) error {
	delete(s.open, params.TextDocument.URI)
	return s.client.PublishDiagnostics(ctx, &protocol.PublishDiagnosticsParams{URI: params.TextDocument.URI, Diagnostics: []protocol.Diagnostic{}})
}

// reread looks through the workspace again, or through a file's own folder if it is in none.
func (s *server) reread(ctx context.Context, file uri.URI) (err error) {
	var sources []policies.Source
	if file.IsFile() {
		folder := s.root
		if relative, err := filepath.Rel(folder, file.FsPath()); err != nil || !filepath.IsLocal(relative) {
			folder = filepath.Dir(file.FsPath())
		}
		sources, err = s.Read(folder)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		message := &protocol.ShowMessageParams{Type: protocol.MessageTypeWarning, Message: fmt.Sprintf("celcheck checks only the open files: %v", err)}
		if err := s.client.ShowMessage(ctx, message); err != nil {
			return err
		}
	}
	s.schemas.files = slices.DeleteFunc(slices.Clone(sources), func(source policies.Source) bool { return !source.MayContain(kinds.CRD.Kind) })
	s.saved, err = s.publish(ctx, file, sources)
	return err
}

// publish checks the open documents in place of their files. The edited one comes first, so that it is the one of two overlays that counts.
func (s *server) publish(ctx context.Context, edited uri.URI, saved []policies.Source) (matter []policies.Source, err error) {
	var sources []policies.Source
	others := slices.Clone(saved)
	for _, d := range s.open {
		source := policies.Source{Name: d.name(), Found: true}
		if i := slices.IndexFunc(others, func(other policies.Source) bool { return other.Name == source.Name }); i >= 0 {
			source = others[i]
			others = slices.Delete(others, i, i+1)
		}
		source.Data = []byte(d.text)
		if d.uri == edited {
			sources = slices.Insert(sources, 0, source)
		} else {
			others = append(others, source)
		}
	}
	slices.SortStableFunc(others, func(a, b policies.Source) int { return cmp.Compare(a.Name, b.Name) })
	loaded, matter := s.Check(append(sources, others...))
	for _, name := range slices.Sorted(maps.Keys(s.open)) {
		d := s.open[name]
		d.setFindings(loaded.Findings)
		err = errors.Join(err, s.client.PublishDiagnostics(ctx, &protocol.PublishDiagnosticsParams{URI: name, Version: protocol.NewOptional(d.version), Diagnostics: d.diagnostics()}))
	}
	return matter, err
}
