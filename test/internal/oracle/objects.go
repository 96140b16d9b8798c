package oracle

import (
	"context"
	"encoding/json"
	"reflect"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/test/internal/expect"
)

// Typed returns an object as kube-apiserver holds it: a Go struct if it is built in, and otherwise unstructured.
func Typed(content map[string]any) (runtime.Object, error) {
	loose := &unstructured.Unstructured{Object: content}
	if !scheme.Scheme.Recognizes(loose.GroupVersionKind()) {
		return loose, nil
	}
	return scheme.Scheme.ConvertToVersion(loose, loose.GroupVersionKind().GroupVersion())
}

// Request is a review whose objects are already decoded, as they are inside kube-apiserver.
type Request struct {
	*admissionv1.AdmissionRequest
	object, oldObject, options runtime.Object
}

// NewRequest decodes an AdmissionReview.
func NewRequest(body []byte) (*Request, error) {
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(body, &review); err != nil {
		return nil, err
	}
	r := &Request{AdmissionRequest: review.Request}
	for into, raw := range map[*runtime.Object][]byte{&r.object: r.Object.Raw, &r.oldObject: r.OldObject.Raw, &r.options: r.Options.Raw} {
		if raw == nil {
			continue
		}
		var content map[string]any
		err := utiljson.Unmarshal(raw, &content)
		if err == nil {
			*into, err = Typed(content)
		}
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Request) attributes(object runtime.Object) admission.Attributes {
	who := &user.DefaultInfo{Name: r.UserInfo.Username, UID: r.UserInfo.UID, Groups: r.UserInfo.Groups}
	return admission.NewAttributesRecord(object, r.oldObject, schema.GroupVersionKind(r.Kind), r.Namespace, r.Name,
		schema.GroupVersionResource(r.Resource), r.SubResource, admission.Operation(r.Operation), r.options, r.DryRun != nil && *r.DryRun, who)
}

func newInterfaces(registry *kinds.Registry, defaults bool) admission.ObjectInterfaces {
	return &admission.RuntimeObjectInterfaces{
		ObjectCreater:            scheme.Scheme,
		ObjectTyper:              scheme.Scheme,
		ObjectDefaulter:          defaulter{registry, defaults},
		ObjectConvertor:          convertor{scheme.Scheme},
		EquivalentResourceMapper: runtime.NewEquivalentResourceRegistry(),
	}
}

// convertor adds the one conversion that client-go's scheme lacks: of a type to itself.
type convertor struct{ runtime.ObjectConvertor }

func (convertor) Convert(in, out, _ any) error {
	reflect.ValueOf(out).Elem().Set(reflect.ValueOf(in).Elem())
	return nil
}

type defaulter struct {
	registry *kinds.Registry
	on       bool
}

// Default normalises the whole object, where the engine looks only at what changed.
func (d defaulter) Default(object runtime.Object) {
	if !d.on {
		return
	}
	kind := d.registry.Find(object.GetObjectKind().GroupVersionKind())
	content := expect.Must(runtime.DefaultUnstructuredConverter.ToUnstructured(object))
	_ = convertor{}.Convert(expect.Must(Typed(expect.Must(kind.Normalize(nil, content)))), object, nil)
}

// converters stands in for the manager that polls the server's OpenAPI.
type converters struct{ registry *kinds.Registry }

func (converters) Run(context.Context) {}

func (c converters) GetTypeConverter(gvk schema.GroupVersionKind) managedfields.TypeConverter {
	kind := c.registry.Find(gvk)
	if kind == nil {
		return nil
	}
	return converter{managedfields.NewDeducedTypeConverter(), expect.Must(kind.Schema())}
}

type converter struct {
	managedfields.TypeConverter // It supplies TypedToObject, which needs no schema.
	of                          typed.ParseableType
}

func (c converter) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	if loose, ok := object.(*unstructured.Unstructured); ok {
		return c.of.FromUnstructured(loose.Object, options...)
	}
	return c.of.FromStructured(object, options...)
}
