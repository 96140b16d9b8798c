package engine

import (
	"errors"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/object"
)

// NewRequest makes a request from unstructured objects, either of which may be nil. They take the place of
// header.Object and header.OldObject, and must not change until the request is released.
func NewRequest(header *admissionv1.AdmissionRequest, current, old map[string]any) (*Request, error) {
	var options any
	if header.Options.Raw != nil && utiljson.Unmarshal(header.Options.Raw, &options) != nil {
		return nil, errors.New("request.options is not JSON")
	}
	r := newRequest(header, current, old, options)
	r.longestText = max(longestText(current), longestText(old), header.Size())
	return r, r.complete()
}

// ReadObjectFrom replaces the request's object by a text of the same kind and name, which it copies.
// Fields are then converted only as policies read them, which is several times faster than decoding the text for NewRequest.
func (r *Request) ReadObjectFrom(text []byte) error {
	r.memory.size, r.longestText = len(text), max(r.longestText, len(text))
	if !values.HasManyValues(text) {
		if parsed, err := r.memory.document.Parse(text); err == nil {
			r.memory.sources.object, r.record = parsed, hideRecord(parsed)
			return nil
		}
	}
	var content object.Map
	if utiljson.Unmarshal(text, &content) != nil {
		return errors.New("the object is not JSON") // The parser's error may quote it.
	}
	r.memory.sources.object, r.record = WithoutPatchesAnnotation(content), recordOf(content)
	return nil
}

var createOptions = map[string]any{"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"}

// Creation is the request by which a user would create an unstructured object. It is for asking what would happen
// to an object that nobody has sent, so a decision on it has the mutated object, but no patch and no PatchesAnnotation.
func Creation(created map[string]any, resource schema.GroupVersionResource, user authenticationv1.UserInfo) *Request {
	header := &admissionv1.AdmissionRequest{
		Operation: admissionv1.Create, Name: object.Name(created), Namespace: object.Namespace(created), UserInfo: user,
		Kind: metav1.GroupVersionKind(object.Kind(created)), Resource: metav1.GroupVersionResource(resource),
	}
	if resource.GroupResource() == corev1.Resource("namespaces") {
		header.Namespace = header.Name
	}
	r := newRequest(header, created, nil, createOptions)
	r.derived, r.longestText = true, values.MaxObjectBytes
	return r
}

func newRequest(header *admissionv1.AdmissionRequest, current, old object.Map, options any) *Request {
	s := Shape{
		Operation: string(header.Operation), SubResource: header.SubResource,
		Kind: schema.GroupVersionKind(header.Kind), RequestKind: schema.GroupVersionKind(ptr.Deref(header.RequestKind, header.Kind)),
		Resource: schema.GroupVersionResource(header.Resource), RequestResource: schema.GroupVersionResource(ptr.Deref(header.RequestResource, header.Resource)),
		objectKind: object.Text(current, "kind"), objectVersion: object.Text(current, "apiVersion"),
		namespaced: header.Namespace != "", hasObject: current != nil, hasOldObject: old != nil,
	}
	r := &Request{
		UID: string(header.UID), Name: header.Name, Namespace: header.Namespace, DryRun: ptr.Deref(header.DryRun, false), Shape: s, shapeKey: s.key(),
		record: recordOf(current), oldRecord: recordOf(old), reviewVersion: reviewV1, username: header.UserInfo.Username,
	}
	from := sources{userInfo: unstructuredUser(header.UserInfo), options: options}
	if current != nil {
		from.object = WithoutPatchesAnnotation(current)
	}
	if old != nil {
		from.oldObject = WithoutPatchesAnnotation(old)
	}
	r.memory = newMemory(from)
	return r
}

// key is a text that no other shape has. Decode makes its own as it reads, since that saves an allocation.
func (s Shape) key() string {
	return strings.Join([]string{
		s.Operation, s.SubResource, s.Kind.Group, s.Kind.Version, s.Kind.Kind, s.Resource.Group, s.Resource.Version, s.Resource.Resource,
		s.RequestKind.Group, s.RequestKind.Version, s.RequestKind.Kind, s.RequestResource.Group, s.RequestResource.Version, s.RequestResource.Resource,
		s.objectKind, s.objectVersion, strconv.FormatBool(s.namespaced), strconv.FormatBool(s.hasObject), strconv.FormatBool(s.hasOldObject),
	}, "\xff")
}

func unstructuredUser(user authenticationv1.UserInfo) object.Map {
	converted, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&user) // It holds only strings.
	return converted
}

func longestText(value any) (longest int) {
	switch value := value.(type) {
	case string:
		return len(value)
	case []any:
		for _, item := range value {
			longest = max(longest, longestText(item))
		}
	case object.Map:
		for key, item := range value {
			longest = max(longest, len(key), longestText(item))
		}
	}
	return longest
}

// withObject returns the request with another object. The copy must be released before the original.
func (r *Request) withObject(other any) *Request {
	derived := *r
	derived.Trace, derived.derived, derived.longestText = 0, true, max(r.longestText, values.MaxObjectBytes)
	// Parsed text can be read only through the document that parsed it.
	document, sent := &r.memory.document, r.memory.sources
	derived.memory = newMemory(sources{other, document.Value(sent.oldObject), document.Value(sent.userInfo), document.Value(sent.options)})
	return &derived
}

func newMemory(from sources) *memory {
	m := memories.Get().(*memory)
	m.sources, m.size = from, 0
	return m
}
