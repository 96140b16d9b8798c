package kinds

import (
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/celgate/celgate/policies/object"
)

// customVersion is what a CustomResourceDefinition says about one version.
type customVersion struct {
	// structural is lazy because a cluster may have hundreds of large definitions that no policy touches.
	structural func() (*structuralschema.Structural, error)
	// hasStatus is set when status is a subresource, which a CREATE cannot write.
	hasStatus bool
	// keepsUnknown is the deprecated spec.preserveUnknownFields.
	keepsUnknown bool
	// hasWebhook is set when a webhook converts between the versions.
	hasWebhook bool
}

// Define reads the served versions of a CustomResourceDefinition.
func Define(crd map[string]any) (Definition, error) {
	name := object.Text(crd, "metadata.name")
	defined := schema.GroupKind{Group: object.Text(crd, "spec.group"), Kind: object.Text(crd, "spec.names.kind")}
	for _, path := range []string{"spec.group", "spec.names.kind", "spec.names.plural"} {
		if object.Text(crd, path) == "" {
			return Definition{}, fmt.Errorf("CustomResourceDefinition %q: %s is required", name, path)
		}
	}
	scope := object.Text(crd, "spec.scope")
	if scope != "Namespaced" && scope != "Cluster" {
		return Definition{}, fmt.Errorf("CustomResourceDefinition %q: spec.scope must be Namespaced or Cluster", name)
	}
	versions := object.Children(crd, "spec.versions")
	if len(versions) == 0 {
		return Definition{}, fmt.Errorf("CustomResourceDefinition %q: spec.versions is required", name)
	}

	var kinds []*Kind
	for i, version := range versions {
		versionName, openAPI := object.Text(version, "name"), object.Child(version, "schema.openAPIV3Schema")
		if versionName == "" {
			return Definition{}, fmt.Errorf("CustomResourceDefinition %q: spec.versions[%d].name is required", name, i)
		}
		if version["served"] != true {
			continue
		}
		structural := sync.OnceValues(func() (*structuralschema.Structural, error) {
			s, err := newStructural(openAPI)
			if err != nil {
				return nil, fmt.Errorf("CustomResourceDefinition %q: schema of %s: %w", name, versionName, err)
			}
			return s, nil
		})
		kinds = append(kinds, &Kind{
			GroupVersionKind: defined.WithVersion(versionName),
			Resource:         object.Text(crd, "spec.names.plural"),
			Namespaced:       scope == "Namespaced",
			apiVersion:       defined.Group + "/" + versionName,
			definition: &customVersion{
				structural:   structural,
				hasStatus:    object.Has(version, "subresources.status"),
				hasWebhook:   object.Text(crd, "spec.conversion.strategy") == "Webhook",
				keepsUnknown: object.Get(crd, "spec.preserveUnknownFields") == true,
			},
			mergeType: sync.OnceValues(func() (typed.ParseableType, error) {
				s, err := structural()
				if err != nil {
					return typed.ParseableType{}, err
				}
				return customMergeType(s)
			}),
		})
	}
	return Definition{defined, kinds}, nil
}

func newStructural(openAPI object.Map) (*structuralschema.Structural, error) {
	if openAPI == nil {
		return anyObject(), nil
	}
	var external apiextensionsv1.JSONSchemaProps
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(openAPI, &external); err != nil {
		return nil, err
	}
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &internal, nil); err != nil {
		return nil, err
	}
	return structuralschema.NewStructural(&internal)
}

// anyObject is the schema of an object that may hold anything.
func anyObject() *structuralschema.Structural {
	return &structuralschema.Structural{
		Generic:    structuralschema.Generic{Type: "object"},
		Extensions: structuralschema.Extensions{XPreserveUnknownFields: true},
	}
}
