package cli_test

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/celgate/celgate/cmd/celcheck/internal/cli"
	"github.com/celgate/celgate/policies/manifest"
)

// editor has one file open, in a folder that also holds a CRD.
type editor struct {
	protocol.UnimplementedClient
	*testing.T
	server    protocol.Server
	file      protocol.TextDocumentIdentifier
	published chan []protocol.Diagnostic
	text      string
}

func (e *editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	e.published <- params.Diagnostics
	return nil
}

func newEditor(t *testing.T) *editor {
	schema := "{name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, description: How much fits.}}}}}"
	expectRuns(t, map[string]string{"crds/box.yaml": strings.Replace(boxes, "{name: v1, served: true}", schema, 1)})
	ours, theirs := net.Pipe()
	go cli.Run([]string{"lsp"}, theirs, theirs, t.Output())
	t.Cleanup(func() { _ = ours.Close() })
	e := &editor{T: t, file: protocol.TextDocumentIdentifier{URI: uri.File(filepath.Join(manifest.Absolute("."), "p.yaml"))}, published: make(chan []protocol.Diagnostic, 1)}
	_, _, e.server = protocol.NewClient(t.Context(), e, jsonrpc2.NewStream(ours))
	answer(e.server.Initialize(t.Context(), &protocol.InitializeParams{}))
	answer(0, e.server.DidOpen(t.Context(), &protocol.DidOpenTextDocumentParams{TextDocument: protocol.TextDocumentItem{URI: e.file.URI, Text: onBoxes(requiring("pods", "true"))}}))
	<-e.published
	return e
}

func answer[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// write replaces the text. It gives the place of the ‸ in it, which it leaves out.
func (e *editor) write(text string) (protocol.TextDocumentPositionParams, []protocol.Diagnostic) {
	before, after, _ := strings.Cut(text, "‸")
	e.text = before + after
	change := []protocol.TextDocumentContentChangeEvent{&protocol.TextDocumentContentChangeWholeDocument{Text: e.text}}
	answer(0, e.server.DidChange(e.Context(), &protocol.DidChangeTextDocumentParams{TextDocument: protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: e.file}, ContentChanges: change}))
	column := len(utf16.Encode([]rune(before[strings.LastIndexByte(before, '\n')+1:])))
	return protocol.TextDocumentPositionParams{TextDocument: e.file, Position: protocol.Position{Line: uint32(strings.Count(before, "\n")), Character: uint32(column)}}, <-e.published
}

func (e *editor) at(r protocol.Range) string {
	return string(utf16.Decode(utf16.Encode([]rune(strings.Split(e.text, "\n")[r.Start.Line]))[r.Start.Character:r.End.Character]))
}

// draft is a policy for Pods whose validation is written as the given YAML.
func draft(expression string) string {
	return `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  variables:
  - {name: all, expression: "object.spec.containers + object.spec.?initContainers.orValue([])"}
  validations:
  - expression: ` + expression + `
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}}
`
}

func inConfigMap(text string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, labels: {celgate.dev/policy: 'true'}}\ndata:\n  p: |\n    " + strings.ReplaceAll(text, "\n", "\n    ")
}

func TestDiagnosticsAndTheirFixes(t *testing.T) {
	e := newEditor(t)
	for text, want := range map[string][2]string{
		draft(`"'🙂' != '' && has(object.spec.hostPid)"`):                           {"hostPid", "hostPID"},
		strings.ReplaceAll(draft("|\n      true &&\n      objct.a"), "\n", "\r\n"): {"objct", "object"},
		draft("object.metadata.name.startswith('a')"):                              {"startswith", "startsWith"},
		draft(`'request.operation == ''create'''`):                                 {"''create''", "CREATE"},
		draft("variables.alll == []"):                                              {"alll", "all"},
		draft("'true'\n    mesage: m"):                                             {"mesage", "message"},
		strings.Replace(draft("'true'"), "[pods]", "[pod]", 1):                     {"pod", "pods"},
		inConfigMap(draft("has(object.spec.hostPid)")):                             {"hostPid", "hostPID"},
		onBoxes(draft("has(object.sise)")):                                         {"sise", "size"},
	} {
		_, diagnostics := e.write(text)
		if len(diagnostics) != 1 || e.at(diagnostics[0].Range) != want[0] {
			t.Errorf("%s\ngot %v, want one at %q", text, diagnostics, want[0])
			continue
		}
		actions := answer(e.server.CodeAction(t.Context(), &protocol.CodeActionParams{TextDocument: e.file, Range: diagnostics[0].Range}))
		if edit := actions[0].(*protocol.CodeAction).Edit.Changes[e.file.URI][0]; e.at(edit.Range) != strings.Trim(want[0], "'") || edit.NewText != want[1] {
			t.Errorf("%s\ngot the fix %v, want %q", text, edit, want[1])
		}
	}
	for _, text := range []string{draft("'true'"), "replicas: {{ .Values.replicas }}", ""} {
		if _, diagnostics := e.write(text); len(diagnostics) > 0 {
			t.Errorf("%s\ngot %v", text, diagnostics)
		}
	}
}

func TestCompletion(t *testing.T) {
	e := newEditor(t)
	for text, want := range map[string]string{
		draft("object.spec.‸"):       "hostPID !replicas !startsWith",
		draft(`"object.spec.?host‸`): "hostPID",
		draft("|\n      variables.all.all(c, c.name != ')' &&\n        c.‸"):              "securityContext !hostPID",
		draft("variables.all.filter(c, c.tty).exists(i, c, c.env[0].‸ == '')"):            "valueFrom",
		draft("variables.all.all(c, ‸)"):                                                  "c object variables quantity has !params !JSONPatch",
		draft("variables.‸"):                                                              "all",
		draft("object.metadata.name.‸"):                                                   "startsWith !exists !orValue",
		draft("object.spec.?volumes.‸"):                                                   "orValue",
		draft("request.userInfo.‸"):                                                       "groups",
		draft("format.‸"):                                                                 "dns1123Label",
		draft("object.kind == 'object.‸'"):                                                "!spec !object",
		draft("'true'\n    message: object.‸"):                                            "!spec",
		onBoxes(draft("object.‸")):                                                        "size metadata !spec",
		inConfigMap(draft("object.spec.‸")):                                               "hostPID",
		mutation("v1", "Object{spec: Object.spec.containers{name: 'a', ‸"):                "image !hostPID",
		"apiVersion: v1\nkind: X\nspec: {validations: [{expression: object.metadata.‸}]}": "labels",
	} {
		at, _ := e.write(text)
		items := answer(e.server.Completion(t.Context(), &protocol.CompletionParams{TextDocumentPositionParams: at})).(*protocol.CompletionList).Items
		for _, word := range strings.Fields(want) {
			label, absent := strings.CutPrefix(word, "!")
			if slices.ContainsFunc(items, func(item protocol.CompletionItem) bool { return item.Label == label }) == absent {
				t.Errorf("%s\ngot %d items, want %s", text, len(items), word)
			}
		}
	}
}

func TestHoverAndDefinition(t *testing.T) {
	e := newEditor(t)
	for text, want := range map[string]string{
		draft("object.spec.host‸PID &&"):                  "hostPID: a boolean, which may be missing\n\nUse the host's pid namespace",
		draft("variables.all.all(c, c.image‸PullPolicy)"): "one of Always, IfNotPresent, Never",
		draft("variables.a‸ll"):                           "all: a list of objects\n\nobject.spec.containers +",
		draft("('a').starts‸With('b')"):                   "string.startsWith(string) -> bool",
		onBoxes(draft("object.si‸ze")):                    "How much fits.",
	} {
		at, _ := e.write(text)
		if hover := answer(e.server.Hover(t.Context(), &protocol.HoverParams{TextDocumentPositionParams: at})); hover == nil || !strings.Contains(fmt.Sprint(hover.Contents), want) {
			t.Errorf("%s\ngot %+v, want %q", text, hover, want)
		}
	}
	for expression, want := range map[string]protocol.Position{"variables.a‸ll.(": {Line: 7, Character: 11}, "variables.all.all(one, o‸ne.tty)": {Line: 9, Character: 34}} {
		at, _ := e.write(draft(expression))
		if found := answer(e.server.Definition(t.Context(), &protocol.DefinitionParams{TextDocumentPositionParams: at})).(protocol.LocationSlice); len(found) != 1 || found[0].Range.Start != want {
			t.Errorf("%s: got %v, want %v", expression, found, want)
		}
	}
}

// A panic in any of these would end the editor's session.
func TestEveryStepOfTypingIsAnswered(t *testing.T) {
	e := newEditor(t)
	typed := []rune(draft(`"variables.all.all(c, c.env.exists(i, e, e.name == '\\\"é' || Object{a: [1}) // ["`))
	for i := range typed {
		for _, rest := range []string{"", string(typed[i:])} {
			at, _ := e.write(string(typed[:i]) + "‸" + rest)
			answer(e.server.Completion(t.Context(), &protocol.CompletionParams{TextDocumentPositionParams: at}))
			answer(e.server.Hover(t.Context(), &protocol.HoverParams{TextDocumentPositionParams: at}))
			answer(e.server.Definition(t.Context(), &protocol.DefinitionParams{TextDocumentPositionParams: at}))
		}
	}
}
