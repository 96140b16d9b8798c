package engine

import (
	"cmp"
	"errors"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel/values"
)

// Request is an admission request, from Decode or NewRequest. It is for one goroutine. Its fields stay valid after Release.
type Request struct {
	UID, Name, Namespace string
	DryRun               bool
	Shape
	Trace TraceLevel
	// Notes, unless nil, are added to by each decision on the request.
	Notes *Notes
	// PatchOnly says that the caller does not need Decision.Object, which may then be nil. That saves converting all of it.
	PatchOnly bool
	// Stored says that the object comes from a cluster's storage, where its controllers keep its owner references true.
	Stored bool

	// derived marks a request that the engine made. Its decision needs the mutated object, but no patch or record.
	derived bool
	// fromLookalike marks the Pod of a ReplicaSet or Job that is only named like a Deployment's or CronJob's.
	fromLookalike bool
	// longestText is at least the length of every string in the request.
	longestText int

	// record and oldRecord are the objects' PatchesAnnotation, which is hidden from policies.
	record, oldRecord       *string
	reviewVersion, username string
	// shapeKey tells one Shape from another.
	shapeKey string
	memory   *memory
}

// Shape is what many requests have in common. Each shape gets a plan of its own.
type Shape struct {
	Operation, SubResource string
	// Kind and Resource are those of the objects as we were sent them, and the next two those that the client used.
	Kind            schema.GroupVersionKind
	Resource        schema.GroupVersionResource
	RequestKind     schema.GroupVersionKind
	RequestResource schema.GroupVersionResource

	objectKind, objectVersion           string
	namespaced, hasObject, hasOldObject bool
}

// memory is a request's objects and buffers, which a later request reuses.
type memory struct {
	document   values.Document
	sources    sources
	size       int
	evaluation evaluation
	scratch    writer
}

// sources are the parts of a request that only policies read, in any form that a values.Document takes.
type sources struct{ object, oldObject, userInfo, options any }

var memories = sync.Pool{New: func() any { return new(memory) }}

// maxPooledBody keeps one huge request from pinning its memory.
const maxPooledBody = 1 << 20

// complete fills in the fields that a review written by hand may lack. It refuses a request that no rule could match,
// which would otherwise be admitted unchecked.
func (r *Request) complete() error {
	if r.RequestResource.Resource == "" {
		r.RequestResource = r.Resource
	}
	if r.RequestKind.Kind == "" {
		r.RequestKind = r.Kind
	}
	switch admissionv1.Operation(r.Operation) {
	case admissionv1.Create, admissionv1.Update, admissionv1.Delete, admissionv1.Connect:
	default:
		return errors.New("request.operation must be CREATE, UPDATE, DELETE or CONNECT")
	}
	if r.Resource.Resource == "" || r.Resource.Version == "" {
		return errors.New("request.resource needs a version and a resource")
	}
	return nil
}

// objects returns the object and the old object as CEL values, or nil for one that is absent. It converts each only once.
func (r *Request) objects() (object, old *values.Map) {
	document, sources := &r.memory.document, &r.memory.sources
	sources.object, sources.oldObject = document.Value(sources.object), document.Value(sources.oldObject)
	object, _ = sources.object.(*values.Map)
	old, _ = sources.oldObject.(*values.Map)
	return object, old
}

// objectName is the name by which kube-apiserver calls the object in a denial.
func (r *Request) objectName() string {
	if r.Name != "" {
		return r.Name
	}
	object, _ := r.objects()
	metadata := object.Map("metadata")
	if object != nil && metadata == nil {
		return "Unknown/errorGettingName"
	}
	name, _ := metadata.Text("name")
	prefix, _ := metadata.Text("generateName")
	return cmp.Or(name, prefix, "Unknown")
}

// Username is the name of the user who made the request.
func (r *Request) Username() string { return r.username }

// Release frees the request's objects. It must not be decided again.
func (r *Request) Release() {
	if m := r.memory; m != nil && m.size <= maxPooledBody {
		m.document.Reset()
		m.sources, m.evaluation.inputs = sources{}, inputs{}
		m.evaluation.frame.End()
		memories.Put(m)
	}
	r.memory = nil
}
