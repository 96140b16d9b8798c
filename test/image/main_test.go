package main

import (
	"archive/tar"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheImageIsValidAndItsUserMayRunItsEntrypoint(t *testing.T) {
	folder, out := filepath.Join(t.TempDir(), "arm64"), t.TempDir()
	must(0, os.Mkdir(folder, 0o700))
	for _, name := range []string{"celgate", "celcheck"} {
		must(0, os.WriteFile(filepath.Join(folder, name), []byte(name), 0o600))
	}
	must(0, write(out, []string{folder}))

	index := must(layout.ImageIndexFromPath(out))
	must(0, validate.Index(index))
	image := must(index.Image(must(index.IndexManifest()).Manifests[0].Digest))
	file, first := must(image.ConfigFile()), must(tar.NewReader(mutate.Extract(image)).Next())
	if file.Architecture != "arm64" || file.Config.User != "65532:65532" || "/"+first.Name != file.Config.Entrypoint[0] || first.Mode&0o005 != 0o005 {
		t.Errorf("got %+v, and the file %+v", file, first)
	}
}
