package engine

import (
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel/values"
)

// The engine makes requests of its own, to ask what would happen to an object that nobody has sent.

var createOptions = map[string]any{"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"}

// Creation is the request by which a user would create an unstructured object. The user may be nil.
func Creation(object map[string]any, resource schema.GroupVersionResource, user map[string]any) *Request {
	u := unstructured.Unstructured{Object: object}
	kind := u.GroupVersionKind()
	q := &Request{Name: u.GetName(), Namespace: u.GetNamespace()}
	if kind == namespaceKind {
		q.Namespace = q.Name
	}
	q.Shape = Shape{
		Operation: string(admissionv1.Create), Kind: kind, Resource: resource, RequestKind: kind, RequestResource: resource,
		objectKind: kind.Kind, objectVersion: u.GetAPIVersion(), namespaced: q.Namespace != "", hasObject: true,
	}
	q.shapeKey = "created\xff" + q.objectVersion + "\xff" + kind.Kind + "\xff" + resource.Resource
	q.username, _ = user["username"].(string)
	q.derive(sources{object: WithoutPatchesAnnotation(object), userInfo: user, options: createOptions})
	return q
}

// withObject is the request being decided, with another object. It must be released before that one is.
func (r *evaluation) withObject(object any) *Request {
	q := *r.request
	q.Trace = 0
	// Parsed text can be read only through the document that parsed it.
	document, sent := &q.memory.document, q.memory.sources
	q.derive(sources{object, document.Value(sent.oldObject), document.Value(sent.userInfo), document.Value(sent.options)})
	return &q
}

func (q *Request) derive(from sources) {
	q.derived, q.longestText = true, values.MaxObjectBytes
	q.memory = memories.Get().(*memory)
	q.memory.sources, q.memory.size = from, 0
}
