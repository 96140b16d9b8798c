package inputs

import (
	"bytes"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/yamldoc"
)

// pieceBytes is about how much of a file one core parses at a time.
const pieceBytes = 64 << 10

// piece is some whole documents of a file, and what they hold.
type piece struct {
	policies.Source
	linesBefore int

	objects  []policies.Object
	findings []policies.Finding
}

// readInParallel is policies.ReadObjects on all cores. Parsing is most of the work of evaluating a manifest.
func readInParallel(sources []policies.Source) (objects []policies.Object, findings []policies.Finding) {
	var pieces []*piece
	for _, source := range sources {
		pieces = append(pieces, cut(source)...)
	}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range pieces {
		workers.Go(func() error {
			p.objects, p.findings = policies.ReadObjects([]policies.Source{p.Source})
			return nil
		})
	}
	_ = workers.Wait() // none fails
	for _, p := range pieces {
		for _, o := range p.objects {
			o.Position.Line += p.linesBefore
			objects = append(objects, o)
		}
		for _, f := range p.findings {
			f.Line += p.linesBefore
			findings = append(findings, f)
		}
	}
	return objects, findings
}

// cut cuts only where a document starts a line, so that columns stay right.
func cut(source policies.Source) []*piece {
	last, start := &piece{Source: source}, 0
	pieces := []*piece{last}
	for _, document := range yamldoc.Split(string(source.Data)) {
		if at := document.Offset; at-start >= pieceBytes && source.Data[at-1] == '\n' {
			last.Data = source.Data[start:at]
			rest := policies.Source{Name: source.Name, Data: source.Data[at:]}
			last, start = &piece{Source: rest, linesBefore: last.linesBefore + bytes.Count(last.Data, []byte("\n"))}, at
			pieces = append(pieces, last)
		}
	}
	return pieces
}
