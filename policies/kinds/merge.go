package kinds

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
	mergeschema "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// builtinTypes is client-go's merge schema. client-go gives it out only with a value, so we convert an empty one.
var builtinTypes = sync.OnceValues(func() (*mergeschema.Schema, error) {
	scheme, probe := runtime.NewScheme(), &corev1.ConfigMap{}
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, probe)
	probe.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	value, err := applyconfigurations.NewTypeConverter(scheme).ObjectToTyped(probe)
	if err != nil {
		return nil, fmt.Errorf("reading the built-in schemas: %w", err)
	}
	return value.Schema(), nil
})

func builtinMergeType(goType reflect.Type) (typed.ParseableType, error) {
	types, err := builtinTypes()
	if err != nil {
		return typed.ParseableType{}, err
	}
	name := reflect.New(goType).Interface().(util.OpenAPIModelNamer).OpenAPIModelName()
	if _, found := types.FindNamedType(name); found {
		return typed.ParseableType{Schema: types, TypeRef: mergeschema.TypeRef{NamedType: &name}}, nil
	}
	// client-go has only the kinds that it can apply. Outside metadata and status the others have
	// granular maps and atomic lists, as a schemaless object does, and Normalize checks their fields.
	return customMergeType(anyObject())
}

// customMergeType converts a schema as kube-apiserver does, by way of the OpenAPI that it would publish.
func customMergeType(structural *structuralschema.Structural) (typed.ParseableType, error) {
	builtin, err := builtinTypes()
	if err != nil {
		return typed.ParseableType{}, err
	}
	name, root := "resource", structural.DeepCopy().Unfold().ToKubeOpenAPI()
	addResourceFields(root, true)
	converted, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{name: root}, false)
	if err != nil {
		return typed.ParseableType{}, err
	}
	types := &mergeschema.Schema{Types: slices.Concat(converted.Types, metaTypes(builtin))}
	return typed.ParseableType{Schema: types, TypeRef: mergeschema.TypeRef{NamedType: &name}}, nil
}

// metaTypes picks ObjectMeta and the types it refers to.
func metaTypes(builtin *mergeschema.Schema) []mergeschema.TypeDef {
	var types []mergeschema.TypeDef
	for _, model := range []util.OpenAPIModelNamer{
		metav1.ObjectMeta{}, metav1.OwnerReference{}, metav1.ManagedFieldsEntry{}, metav1.FieldsV1{}, metav1.Time{},
	} {
		if definition, found := builtin.FindNamedType(model.OpenAPIModelName()); found {
			types = append(types, definition)
		}
	}
	return types
}

// addResourceFields declares apiVersion, kind and metadata, which the root and embedded resources have implicitly.
func addResourceFields(s *spec.Schema, root bool) {
	for name, property := range s.Properties {
		addResourceFields(&property, false)
		s.Properties[name] = property
	}
	if s.Items != nil && s.Items.Schema != nil {
		addResourceFields(s.Items.Schema, false)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		addResourceFields(s.AdditionalProperties.Schema, false)
	}
	if embedded, _ := s.Extensions.GetBool("x-kubernetes-embedded-resource"); embedded || root {
		s.SetProperty("apiVersion", *spec.StringProperty())
		s.SetProperty("kind", *spec.StringProperty())
		s.SetProperty("metadata", *spec.RefSchema("#/components/schemas/" + metav1.ObjectMeta{}.OpenAPIModelName()))
	}
}

// Merging says how an ApplyConfiguration merges into the field that some names lead to. The names pass over the items of lists.
// An atomic field cannot be merged at all. The keys are those that an item of a list must give.
func (k *Kind) Merging(names []string) (atomic bool, keys []string) {
	root, err := k.Schema()
	if err != nil {
		return false, nil
	}
	atom, _ := root.Schema.Resolve(root.TypeRef)
	for _, name := range names {
		if atom.Map == nil && atom.List != nil {
			atom, _ = root.Schema.Resolve(atom.List.ElementType)
		}
		if atom.Map == nil {
			return false, nil
		}
		next := atom.Map.ElementType
		if declared, found := atom.FindField(name); found {
			next = declared.Type
		}
		atom, _ = root.Schema.Resolve(next)
	}
	switch {
	case atom.Scalar != nil: // A value that may be anything has all three forms.
		return false, nil
	case atom.Map != nil:
		return atom.Map.ElementRelationship == mergeschema.Atomic, nil
	case atom.List == nil:
		return false, nil
	}
	item, _ := root.Schema.Resolve(atom.List.ElementType)
	return atom.List.ElementRelationship == mergeschema.Atomic, slices.DeleteFunc(slices.Clone(atom.Keys), func(key string) bool {
		if item.Map == nil {
			return true
		}
		declared, _ := item.FindField(key)
		return declared.Default != nil && declared.Default != "" && declared.Default != 0
	})
}
