package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/celgate/celgate/policies/kinds"
)

const (
	opCreate  = string(admissionv1.Create)
	opUpdate  = string(admissionv1.Update)
	opDelete  = string(admissionv1.Delete)
	opConnect = string(admissionv1.Connect)
)

// Operations are the values of Request.Operation.
var Operations = []string{opCreate, opUpdate, opDelete, opConnect}

// call is a request on its way through admission.
type call struct {
	fields object // an AdmissionReview's request
	// kind is nil when the object needs no preparing for validation.
	kind *kinds.Kind
	// stored is set when the object came from a server.
	stored bool
}

func (c *call) object() object { return child(c.fields, "object") }

// IsReview reports whether a document is an AdmissionReview.
func IsReview(document map[string]any) bool {
	return kindOf(document).GroupKind() == schema.GroupKind{Group: admissionv1.GroupName, Kind: "AdmissionReview"}
}

func (s *Simulator) newCall(ctx context.Context, request Request, result *Result) (*call, error) {
	if IsReview(request.Object) {
		return s.reviewCall(ctx, request.Object, result)
	}
	return s.manifestCall(ctx, request, result)
}

func (s *Simulator) reviewCall(ctx context.Context, review object, result *Result) (*call, error) {
	c := &call{fields: maps.Clone(child(review, "request"))}
	if c.fields == nil {
		return nil, errors.New("the AdmissionReview has no request")
	}
	result.Operation, result.Kind = text(c.fields, "operation"), text(c.fields, "kind", "kind")
	result.Namespace, result.Name = text(c.fields, "namespace"), text(c.fields, "name")
	c.fields["uid"] = cmp.Or(text(c.fields, "uid"), kinds.MadeUpUID)
	// A CREATE for a validating webhook has been prepared already, and has a uid to show for it.
	// An UPDATE shows no such sign, but preparing it twice does no harm.
	var err error
	unprepared := result.Operation == opCreate && !hasUID(c.object()) || result.Operation == opUpdate && hasUID(child(c.fields, "oldObject"))
	if c.object() != nil && unprepared && text(c.fields, "subResource") == "" {
		c.kind, err = s.kinds.Kind(ctx, kindOf(c.object()))
	}
	return c, err
}

func (s *Simulator) manifestCall(ctx context.Context, request Request, result *Result) (*call, error) {
	result.Kind = text(request.Object, "kind")
	result.Name = cmp.Or(text(request.Object, "metadata", "name"), text(request.Object, "metadata", "generateName"))
	kind, err := s.kinds.Kind(ctx, kindOf(request.Object))
	if err != nil {
		return nil, err
	}
	if kind == nil {
		return nil, unknownError{fmt.Errorf("kind %s of %s is unknown: check the spelling, or add its CustomResourceDefinition to the policy files",
			result.Kind, text(request.Object, "apiVersion"))}
	}
	if kind.Namespaced {
		result.Namespace = cmp.Or(text(request.Object, "metadata", "namespace"), request.Namespace, metav1.NamespaceDefault)
	}
	target, err := targetOf(kind, request)
	if err != nil {
		return nil, err
	}
	result.Operation = target.operation

	current, old, err := decodeObjects(kind, request, result)
	if err != nil {
		return nil, err
	}
	c := &call{fields: target.fields(text(request.Object, "metadata", "name"), result.Namespace), stored: request.Stored}
	if target.subresource == "scale" {
		current, old = scaleOf(current), scaleOf(old)
	} else if current != nil && kind.Resource != "" && !request.Stored {
		c.kind = kind
	}
	c.fields["userInfo"] = authenticated(request.User)
	// A nil map would be encoded as an empty object.
	for key, o := range map[string]object{"object": current, "oldObject": old} {
		if o != nil {
			c.fields[key] = o
		}
	}
	return c, nil
}

// decodeObjects gives the object and the old object that mutating admission sees.
func decodeObjects(kind *kinds.Kind, request Request, result *Result) (current, old object, err error) {
	current = request.Object
	if result.Operation == opConnect {
		current = without(current, "metadata") // it only names what is connected to
	}
	if !request.Stored {
		if current, result.UnknownFields, err = kind.Decode(current); err != nil {
			return nil, nil, badRequestError{err}
		}
		for _, path := range result.UnknownFields {
			result.Warnings = append(result.Warnings, fmt.Sprintf("unknown field %q", path))
		}
	}
	if result.Operation != opConnect {
		current = placed(current, result.Namespace)
	}

	switch {
	case request.OldObject != nil && result.Operation != opUpdate:
		return nil, nil, fmt.Errorf("only an UPDATE has an old object, and this is a %s", result.Operation)
	case request.OldObject != nil && kindOf(request.OldObject) != kind.GroupVersionKind:
		return nil, nil, unknownError{fmt.Errorf("the old object is not written as %s %s, and only kube-apiserver can convert it", kind.GroupVersion(), kind.Kind)}
	case request.OldObject != nil:
		if old, _, err = kind.Decode(request.OldObject); err != nil {
			return nil, nil, fmt.Errorf("the old object: %w", err)
		}
		return current, stored(kind, placed(old, result.Namespace), request.OldObject), nil
	case result.Operation == opUpdate:
		return current, stored(kind, current, request.Object), nil
	case result.Operation == opDelete:
		return nil, stored(kind, current, request.Object), nil
	}
	return current, nil, nil
}

func placed(o object, namespace string) object {
	if namespace == "" {
		return o
	}
	return withMetadata(o, object{"namespace": namespace})
}

func authenticated(info authenticationv1.UserInfo) authenticationv1.UserInfo {
	info.Username = cmp.Or(info.Username, DefaultUser)
	group := user.AllAuthenticated
	if info.Username == user.Anonymous {
		group = user.AllUnauthenticated
	}
	// As under impersonation, a service account's groups follow from its name unless they are given.
	if account, ok := strings.CutPrefix(info.Username, "system:serviceaccount:"); ok && len(info.Groups) == 0 {
		namespace, _, _ := strings.Cut(account, ":")
		info.Groups = []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace}
	}
	if !slices.Contains(info.Groups, group) {
		info.Groups = append(slices.Clone(info.Groups), group)
	}
	return info
}

func kindOf(o object) schema.GroupVersionKind {
	return (&unstructured.Unstructured{Object: o}).GroupVersionKind()
}

func text(o object, path ...string) string {
	found, _, _ := unstructured.NestedString(o, path...)
	return found
}

func child(o object, key string) object {
	found, _ := o[key].(object)
	return found
}
