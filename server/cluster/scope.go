package cluster

import (
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/tools/cache"
)

// The resources that several packages read.
var (
	Namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")
	ConfigMaps = corev1.SchemeGroupVersion.WithResource("configmaps")
	Secrets    = corev1.SchemeGroupVersion.WithResource("secrets")
)

// Scope is some of a resource's objects: what one listing or watch delivers. An empty field narrows nothing.
type Scope struct {
	Resource  schema.GroupVersionResource
	Namespace string
	Name      string
	Labels    string // It is a label selector.
	// MetadataOnly has the server leave out all but each object's metadata.
	MetadataOnly bool
}

func (s Scope) String() string {
	words := []string{s.Resource.GroupResource().String()}
	for _, part := range [][2]string{{"named", s.Name}, {"labelled", s.Labels}, {"in", s.Namespace}} {
		if part[1] != "" {
			words = append(words, part[:]...)
		}
	}
	return strings.Join(words, " ")
}

// Right is what watching the scope takes.
func (s Scope) Right() Right {
	return Right{s.Namespace, s.Resource.Group, s.Resource.Resource, s.Name, []string{"list", "watch"}}
}

// Key is the namespace and name of an object.
type Key = cache.ObjectName

// Object is a stored object as the server sent it. Most are only passed over, so it is decoded on demand.
type Object struct {
	Key
	ResourceVersion string
	// JSON has the apiVersion and kind. It is valid only during the call that delivers it.
	JSON []byte

	metadata gjson.Result
}

func newObject(text []byte) Object {
	metadata := gjson.GetBytes(text, "metadata")
	field := func(name string) string { return strings.Clone(metadata.Get(name).Str) }
	return Object{Key{Namespace: field("namespace"), Name: field("name")}, field("resourceVersion"), text, metadata}
}

// Labels reads no more of the object than those.
func (o Object) Labels() labels.Set {
	set := labels.Set{}
	for key, value := range o.metadata.Get("labels").ForEach {
		set[key.Str] = value.Str
	}
	return set
}

// Decode fills a typed object or a map.
func (o Object) Decode(into any) error { return utiljson.Unmarshal(o.JSON, into) }

// Content is the whole object, unstructured.
func (o Object) Content() (content map[string]any, err error) {
	err = o.Decode(&content)
	return content, err
}

// Unstructured is the object without its managedFields.
func (o Object) Unstructured() (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	err := o.Decode(&object.Object)
	object.SetManagedFields(nil)
	return object, err
}
