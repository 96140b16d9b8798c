package main

import (
	"archive/tar"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/celgate/celgate/test/internal/expect"
)

func TestTheImageIsValidAndItsUserMayRunItsEntrypoint(t *testing.T) {
	folder, out := filepath.Join(t.TempDir(), "arm64"), t.TempDir()
	expect.Must(0, os.Mkdir(folder, 0o700))
	for _, name := range []string{"celgate", "celcheck"} {
		expect.Must(0, os.WriteFile(filepath.Join(folder, name), []byte(name), 0o600))
	}
	expect.Must(0, write(out, []string{folder}))

	index := expect.Must(layout.ImageIndexFromPath(out))
	expect.Must(0, validate.Index(index))
	image := expect.Must(index.Image(expect.Must(index.IndexManifest()).Manifests[0].Digest))
	file, first := expect.Must(image.ConfigFile()), expect.Must(tar.NewReader(mutate.Extract(image)).Next())
	if file.Architecture != "arm64" || file.Config.User != "65532:65532" || "/"+first.Name != file.Config.Entrypoint[0] || first.Mode&0o005 != 0o005 {
		t.Errorf("got %+v, and the file %+v", file, first)
	}
}
