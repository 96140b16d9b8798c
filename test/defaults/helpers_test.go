package defaults

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/celgate/celgate/policies/kinds"
)

type object = map[string]any

// manifests reads the documents of the files in testdata that match a pattern.
func manifests(t *testing.T, pattern string) []*unstructured.Unstructured {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	var all []*unstructured.Unstructured
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(string(content)))
		for {
			manifest := &unstructured.Unstructured{}
			if err := decoder.Decode(manifest); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			all = append(all, manifest)
		}
	}
	return all
}

func kindOf(t *testing.T, registry *kinds.Registry, manifest *unstructured.Unstructured) *kinds.Kind {
	t.Helper()
	kind, err := registry.Kind(t.Context(), manifest.GroupVersionKind())
	if err != nil || kind == nil {
		t.Fatalf("no kind %s: %v", manifest.GroupVersionKind(), err)
	}
	return kind
}

func newScheme(t *testing.T) *runtime.Scheme {
	t.Helper()
	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), apiregistrationv1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	return scheme
}

type jsonField struct {
	name   string
	goType reflect.Type
}

// jsonFields lists the fields of a struct that JSON shows. A type with its own encoding has none.
func jsonFields(t reflect.Type) []jsonField {
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	var fields []jsonField
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		goType := field.Type
		if goType.Kind() == reflect.Pointer {
			goType = goType.Elem()
		}
		if name == "" {
			fields = append(fields, jsonFields(goType)...)
		} else {
			fields = append(fields, jsonField{name, goType})
		}
	}
	return fields
}

// skeleton holds every struct that a type can hold, and no scalar, so every unconditional default has a place to appear.
func skeleton(t reflect.Type) object {
	bones := object{}
	for _, field := range jsonFields(t) {
		switch {
		case field.goType == reflect.TypeFor[apiextensionsv1.JSONSchemaProps](): // It never ends.
		case jsonFields(field.goType) != nil:
			bones[field.name] = skeleton(field.goType)
		case field.goType.Kind() == reflect.Slice && jsonFields(field.goType.Elem()) != nil:
			bones[field.name] = []any{skeleton(field.goType.Elem())}
		}
	}
	return bones
}
