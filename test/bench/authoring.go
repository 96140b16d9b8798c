package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/test/internal/expect"
)

func authoringRows() []row {
	return []row{
		{"100 policies, and reading 9,900 other files | checking all", compareRepository},
		{"checking a file of 50 policies | the language server's answer to an edit", compareEdit},
	}
}

// compareRepository has manifests, values files and templates beside the policies. The other side only reads their bytes.
func compareRepository() comparison {
	root := expect.Must(os.MkdirTemp("", "repository"))
	write := func(name string, text []byte) {
		check(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		check(os.WriteFile(filepath.Join(root, name), text, 0o644))
	}
	for i, documents := 0, distinct(100)[1:]; i < 100; i++ {
		write(fmt.Sprintf("policies/%d.yaml", i), source(documents[2*i : 2*i+2])[0].Data)
	}
	for i, manifest := range variedDeployments(9900) {
		text := expect.Must(yaml.Marshal([]any{manifest, manifest["spec"], manifest}[i%3]))
		if i%3 == 2 {
			text = append([]byte("{{- if .Values.enabled }}\n"), text...)
		}
		write(fmt.Sprintf("apps/%d/%d.yaml", i/10, i), text)
	}
	checking := func(folder string) time.Duration {
		return finish(0, nil, celcheckPath(), filepath.Join(root, folder)).elapsed()
	}
	alone := func() float64 {
		start := time.Now()
		check(filepath.WalkDir(filepath.Join(root, "apps"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				_, err = os.ReadFile(path)
			}
			return err
		}))
		return inMilliseconds(time.Since(start) + checking("policies"))
	}
	return comparison{baseline: alone, celgate: func() float64 { return inMilliseconds(checking(".")) }, unit: "ms", close: func() { check(os.RemoveAll(root)) }}
}

// editor passes on the diagnostics that it gets.
type editor struct {
	protocol.UnimplementedClient
	published chan []protocol.Diagnostic
}

func (e editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	e.published <- params.Diagnostics
	return nil
}

// compareEdit times a change to one expression, from the editor's message to the new diagnostics.
func compareEdit() comparison {
	folder, text := expect.Must(os.MkdirTemp("", "editor")), string(source(distinct(50))[0].Data)
	path := filepath.Join(folder, "policies.yaml")
	check(os.WriteFile(path, []byte(text), 0o644))

	command := exec.Command(celcheckPath(), "lsp")
	pipes := struct {
		io.Reader
		io.WriteCloser
	}{expect.Must(command.StdoutPipe()), expect.Must(command.StdinPipe())}
	check(command.Start())
	client, file := editor{published: make(chan []protocol.Diagnostic, 1)}, protocol.TextDocumentIdentifier{URI: uri.File(path)}
	_, _, server := protocol.NewClient(deadline, client, jsonrpc2.NewStream(pipes))
	expect.Must(server.Initialize(deadline, &protocol.InitializeParams{}))
	check(server.DidOpen(deadline, &protocol.DidOpenTextDocumentParams{TextDocument: protocol.TextDocumentItem{URI: file.URI, Text: text}}))
	<-client.published

	serial := 0
	editing := func() float64 {
		const edits = 20
		start := time.Now()
		for range edits {
			serial++
			edited := strings.Replace(text, "c.image.startsWith('retired-25.", fmt.Sprintf("c.imag.startsWith('edit-%d.", serial), 1)
			check(server.DidChange(deadline, &protocol.DidChangeTextDocumentParams{
				TextDocument:   protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: file},
				ContentChanges: []protocol.TextDocumentContentChangeEvent{&protocol.TextDocumentContentChangeWholeDocument{Text: edited}},
			}))
			if !slices.ContainsFunc(<-client.published, func(d protocol.Diagnostic) bool { return d.Code == protocol.String("unknown-field") }) {
				panic("the edit's mistake was not found")
			}
		}
		return inMilliseconds(time.Since(start)) / edits
	}
	whole := func() float64 { return inMilliseconds(finish(0, nil, celcheckPath(), path).elapsed()) }
	return comparison{baseline: whole, celgate: editing, unit: "ms", close: func() { check(errors.Join(pipes.Close(), command.Wait(), os.RemoveAll(folder))) }}
}
