package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// call is a request on its way through admission.
type call struct {
	admissionv1.AdmissionRequest
	object, oldObject object.Map
	// kind is nil when the object needs no preparing for validation.
	kind *kinds.Kind
}

// IsReview reports whether a document is an AdmissionReview.
func IsReview(document map[string]any) bool {
	return object.Kind(document).GroupKind() == schema.GroupKind{Group: admissionv1.GroupName, Kind: "AdmissionReview"}
}

func (s *Simulator) newCall(ctx context.Context, request Request, result *Result) (*call, error) {
	if IsReview(request.Object) {
		return s.reviewCall(ctx, object.Child(request.Object, "request"), result)
	}
	return s.manifestCall(ctx, request, result)
}

func (s *Simulator) reviewCall(ctx context.Context, fields object.Map, result *Result) (_ *call, err error) {
	if fields == nil {
		return nil, errors.New("the AdmissionReview has no request")
	}
	c := &call{object: object.Child(fields, "object"), oldObject: object.Child(fields, "oldObject")}
	for _, key := range []string{"object", "oldObject"} {
		if object.Has(fields, key) && object.Child(fields, key) == nil {
			return nil, fmt.Errorf("request.%s is not an object", key)
		}
		fields = object.Remove(fields, key)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &c.AdmissionRequest); err != nil {
		return nil, fmt.Errorf("the AdmissionReview's request: %w", err)
	}
	result.Operation, result.Kind, result.Namespace, result.Name = string(c.Operation), c.Kind.Kind, c.Namespace, c.Name
	// A CREATE for a validating webhook has been prepared already, and has a uid to show for it.
	// An UPDATE shows no such sign, but preparing it twice does no harm.
	unprepared := c.Operation == admissionv1.Create && !hasUID(c.object) || c.Operation == admissionv1.Update && hasUID(c.oldObject)
	if c.object != nil && unprepared && c.SubResource == "" {
		c.kind, err = s.world.Kinds.Kind(ctx, object.Kind(c.object))
	}
	return c, err
}

func (s *Simulator) manifestCall(ctx context.Context, request Request, result *Result) (*call, error) {
	result.Kind = object.Text(request.Object, "kind")
	result.Name = cmp.Or(object.Name(request.Object), object.Text(request.Object, "metadata.generateName"))
	kind, err := s.world.Kinds.Kind(ctx, object.Kind(request.Object))
	if err != nil {
		return nil, err
	}
	if kind == nil {
		if kind, err = s.standIn(object.Kind(request.Object)); err != nil {
			result.Namespace = object.Namespace(request.Object)
			return nil, err
		}
	}
	if kind.Namespaced {
		result.Namespace = IdentityOf(request.Object, request.Namespace).Namespace
	}
	c := &call{}
	if c.AdmissionRequest, err = newHeader(kind, request, result.Namespace); err != nil {
		return nil, err
	}
	result.Operation = string(c.Operation)
	if err := c.decodeObjects(kind, request, result, s.world.Now()); err != nil {
		return nil, err
	}
	if c.SubResource == "scale" {
		c.object, c.oldObject = scaleOf(c.object), scaleOf(c.oldObject)
	} else if c.object != nil && kind.Resource != "" && !request.Stored {
		c.kind = kind
	}
	return c, nil
}

// decodeObjects gives the call the object and the old object that mutating admission sees.
func (c *call) decodeObjects(kind *kinds.Kind, request Request, result *Result, now time.Time) (err error) {
	c.object = request.Object
	if c.Operation == admissionv1.Connect {
		c.object = object.Remove(c.object, "metadata") // It only names what is connected to.
	}
	if !request.Stored {
		if c.object, result.UnknownFields, err = kind.Decode(c.object); err != nil {
			return badRequestError{err}
		}
		for _, path := range result.UnknownFields {
			result.Warnings = append(result.Warnings, fmt.Sprintf("unknown field %q", path))
		}
	}
	if c.Operation != admissionv1.Connect {
		c.object = object.InNamespace(c.object, result.Namespace)
	}

	switch {
	case request.OldObject != nil && c.Operation != admissionv1.Update:
		return fmt.Errorf("only an UPDATE has an old object, and this is a %s", c.Operation)
	case request.OldObject != nil && object.Kind(request.OldObject) != kind.GroupVersionKind:
		return unknownError{fmt.Errorf("the old object is not written as %s %s, and only kube-apiserver can convert it", kind.GroupVersion(), kind.Kind)}
	case request.OldObject != nil:
		old, _, err := kind.Decode(request.OldObject)
		if err != nil {
			return fmt.Errorf("the old object: %w", err)
		}
		c.oldObject = stored(kind, object.InNamespace(old, result.Namespace), request.OldObject, now)
	case c.Operation == admissionv1.Update:
		c.oldObject = stored(kind, c.object, request.Object, now)
	case c.Operation == admissionv1.Delete:
		c.object, c.oldObject = nil, stored(kind, c.object, request.Object, now)
	}
	return nil
}
