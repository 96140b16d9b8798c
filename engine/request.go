package engine

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/valyala/fastjson"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel/values"
)

// Request is a decoded AdmissionReview. Its fields stay valid after Release.
type Request struct {
	UID, Name, Namespace string
	DryRun               bool
	Shape
	Trace TraceLevel
	// Stored says that the object comes from a cluster's storage, where its controllers keep its owner references true.
	Stored bool

	// derived marks a request that the engine made. Its decision needs the mutated object, but no patch or record.
	derived bool
	// fromLookalike marks the Pod of a ReplicaSet or Job that is only named like a Deployment's or CronJob's.
	fromLookalike bool
	longestText   int

	record, oldRecord       *string // the annotation that is hidden from policies
	reviewVersion, username string
	shapeKey                string // tells one Shape from another
	memory                  *memory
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

// memory is what one request lends to the next.
type memory struct {
	document values.Document
	sources  sources
	size     int
	run      evaluation
}

// sources are the parts of a request that only policies read, in any form that a values.Document takes.
type sources struct{ object, oldObject, userInfo, options any }

var memories = sync.Pool{New: func() any { return new(memory) }}

// maxPooledBody keeps one huge request from pinning its memory.
const maxPooledBody = 1 << 20

const reviewV1, reviewV1beta1 = "admission.k8s.io/v1", "admission.k8s.io/v1beta1"

// Decode reads an AdmissionReview. It copies body, and leaves the objects in it to be converted as policies read them.
// Its errors quote nothing of the body.
func Decode(body []byte) (*Request, error) {
	r := &Request{memory: memories.Get().(*memory)}
	r.memory.size, r.longestText = len(body), len(body)
	var err error
	large := values.HasManyValues(body)
	if !large {
		err = r.decode(body)
	}
	if large || errors.Is(err, values.ErrSyntax) {
		err = r.decodeLarge(body)
	}
	if err != nil {
		r.Release()
		return nil, fmt.Errorf("the body is not an AdmissionReview: %w", err)
	}
	return r, nil
}

func (r *Request) decode(body []byte) error {
	review, err := r.memory.document.Parse(body)
	if err != nil {
		return err
	}
	switch string(review.GetStringBytes("apiVersion")) {
	case reviewV1:
		r.reviewVersion = reviewV1
	case reviewV1beta1:
		r.reviewVersion = reviewV1beta1
	}
	if r.reviewVersion == "" || string(review.GetStringBytes("kind")) != "AdmissionReview" {
		return errors.New("its kind must be AdmissionReview, and its apiVersion " + reviewV1 + " or " + reviewV1beta1)
	}
	fields := review.Get("request")
	if fields.GetObject() == nil {
		return errors.New("it has no request")
	}
	r.memory.sources = sources{fields.Get("object"), fields.Get("oldObject"), fields.Get("userInfo"), fields.Get("options")}
	r.readFields(fields)
	r.record, r.oldRecord = hideRecord(fields.Get("object")), hideRecord(fields.Get("oldObject"))
	return r.check(fields)
}

// readFields copies all strings into one allocation, whose first part is the shape's key.
func (r *Request) readFields(fields *fastjson.Value) {
	var all strings.Builder
	all.Grow(256)
	text := func(of *fastjson.Value, key string) string {
		v := of.GetStringBytes(key)
		all.Write(v)
		all.WriteByte(0xff) // in no valid UTF-8
		return all.String()[all.Len()-len(v)-1 : all.Len()-1]
	}
	kind := func(of *fastjson.Value) schema.GroupVersionKind {
		return schema.GroupVersionKind{Group: text(of, "group"), Version: text(of, "version"), Kind: text(of, "kind")}
	}
	resource := func(of *fastjson.Value) schema.GroupVersionResource {
		return schema.GroupVersionResource{Group: text(of, "group"), Version: text(of, "version"), Resource: text(of, "resource")}
	}
	flag := func(set bool) bool {
		if set {
			all.WriteByte('1')
		} else {
			all.WriteByte('0')
		}
		return set
	}
	object := fields.Get("object")
	r.Shape = Shape{
		Operation: text(fields, "operation"), SubResource: text(fields, "subResource"),
		Kind: kind(fields.Get("kind")), Resource: resource(fields.Get("resource")),
		RequestKind: kind(fields.Get("requestKind")), RequestResource: resource(fields.Get("requestResource")),
		objectKind: text(object, "kind"), objectVersion: text(object, "apiVersion"),
		namespaced: flag(len(fields.GetStringBytes("namespace")) > 0),
		hasObject:  flag(object.GetObject() != nil), hasOldObject: flag(fields.GetObject("oldObject") != nil),
	}
	r.shapeKey = all.String()
	if r.RequestResource.Resource == "" { // optional in a review that was written by hand
		r.RequestResource = r.Resource
	}
	if r.RequestKind.Kind == "" {
		r.RequestKind = r.Kind
	}
	r.UID, r.Name, r.Namespace = text(fields, "uid"), text(fields, "name"), text(fields, "namespace")
	r.username, r.DryRun = text(fields.Get("userInfo"), "username"), fields.GetBool("dryRun")
}

// check refuses a request that no rule could match, which would otherwise be admitted unchecked.
func (r *Request) check(fields *fastjson.Value) error {
	for _, key := range []string{"object", "oldObject"} {
		if v := fields.Get(key); v != nil && v.Type() != fastjson.TypeObject && v.Type() != fastjson.TypeNull {
			return fmt.Errorf("request.%s is not an object", key)
		}
	}
	switch admissionv1.Operation(r.Operation) {
	case admissionv1.Create, admissionv1.Update, admissionv1.Delete, admissionv1.Connect:
	default:
		return errors.New("request.operation must be CREATE, UPDATE, DELETE or CONNECT")
	}
	switch {
	case r.UID == "":
		return errors.New("request.uid is missing")
	case r.Resource.Resource == "" || r.Resource.Version == "":
		return errors.New("request.resource needs a version and a resource")
	}
	return nil
}

// Username is the name of the user who made the request.
func (r *Request) Username() string { return r.username }

// Release frees the request's objects. It must not be decided again.
func (r *Request) Release() {
	if m := r.memory; m != nil && m.size <= maxPooledBody {
		m.document.Reset()
		m.sources, m.run.current = sources{}, current{}
		m.run.frame.End()
		memories.Put(m)
	}
	r.memory = nil
}
