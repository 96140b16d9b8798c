// Command image writes celgate's container image as an OCI layout, with no daemon and no base image.
//
//	image OUT FOLDER...
//
// Each FOLDER is named after an architecture, and holds static Linux builds of celgate and celcheck.
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const binFolder = "/usr/local/bin"

// The user is a number, so that the kubelet can check runAsNonRoot.
var config = v1.Config{User: "65532:65532", Entrypoint: []string{binFolder + "/celgate"}, Env: []string{"PATH=" + binFolder}}

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: image OUT FOLDER...")
	}
	if err := write(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func write(out string, folders []string) error {
	var platforms []mutate.IndexAddendum
	for _, folder := range folders {
		platform := &v1.Platform{OS: "linux", Architecture: filepath.Base(folder)}
		image, err := imageOf(folder, platform)
		if err != nil {
			return err
		}
		platforms = append(platforms, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	_, err := layout.Write(out, mutate.AppendManifests(empty.Index, platforms...))
	return err
}

func imageOf(folder string, platform *v1.Platform) (v1.Image, error) {
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	for _, name := range []string{"celgate", "celcheck"} {
		program, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		headerErr := files.WriteHeader(&tar.Header{Name: binFolder[1:] + "/" + name, Mode: 0o555, Size: int64(len(program))})
		if _, err := files.Write(program); err != nil {
			return nil, errors.Join(headerErr, err)
		}
	}
	if err := files.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"}, Config: config})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}
