package engine

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel/values"
)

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
	switch string(review.Get("apiVersion").Text()) {
	case reviewV1:
		r.reviewVersion = reviewV1
	case reviewV1beta1:
		r.reviewVersion = reviewV1beta1
	}
	if r.reviewVersion == "" || string(review.Get("kind").Text()) != "AdmissionReview" {
		return errors.New("its kind must be AdmissionReview, and its apiVersion " + reviewV1 + " or " + reviewV1beta1)
	}
	fields := review.Get("request")
	if !fields.IsObject() {
		return errors.New("it has no request")
	}
	r.memory.sources = sources{fields.Get("object"), fields.Get("oldObject"), fields.Get("userInfo"), fields.Get("options")}
	r.readFields(fields)
	r.record, r.oldRecord = hideRecord(fields.Get("object")), hideRecord(fields.Get("oldObject"))
	for _, key := range []string{"object", "oldObject"} {
		if v := fields.Get(key); !v.IsObject() && !v.IsNull() {
			return fmt.Errorf("request.%s is not an object", key)
		}
	}
	if r.UID == "" {
		return errors.New("request.uid is missing")
	}
	return r.complete()
}

// readFields copies all strings into one allocation, whose first part is the shape's key.
func (r *Request) readFields(fields *values.Node) {
	var all strings.Builder
	all.Grow(256)
	text := func(of *values.Node, key string) string {
		v := of.Get(key).Text()
		all.Write(v)
		all.WriteByte(0xff) // No valid UTF-8 has this byte.
		return all.String()[all.Len()-len(v)-1 : all.Len()-1]
	}
	kind := func(of *values.Node) schema.GroupVersionKind {
		return schema.GroupVersionKind{Group: text(of, "group"), Version: text(of, "version"), Kind: text(of, "kind")}
	}
	resource := func(of *values.Node) schema.GroupVersionResource {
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
		namespaced: flag(len(fields.Get("namespace").Text()) > 0),
		hasObject:  flag(object.IsObject()), hasOldObject: flag(fields.Get("oldObject").IsObject()),
	}
	r.shapeKey = all.String()
	r.UID, r.Name, r.Namespace = text(fields, "uid"), text(fields, "name"), text(fields, "namespace")
	r.username, r.DryRun = text(fields.Get("userInfo"), "username"), fields.Get("dryRun").IsTrue()
}
