package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	admissionauthorizer "k8s.io/apiserver/pkg/admission/plugin/authorizer"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
)

// inputs is what the expressions and selectors of one request read. Most of it is found when it is first asked for.
type inputs struct {
	ctx      context.Context
	engine   *Engine
	request  *Request
	decision *Decision
	plan     *plan

	// object and oldObject are nil when there is none. A mutation replaces object.
	object, oldObject *values.Map
	namespace         *Namespace
	namespaceErr      error
	authorizer        authorizer.UnconditionalAuthorizer
}

const (
	objectInput cel.Input = iota
	oldObjectInput
	requestInput
	conditionRequestInput
	namespaceInput
	authorizerInput
	resourceAuthorizerInput
)

// Input builds a value when an expression first reads it. The absent ones were folded away by the plan.
func (r *inputs) Input(input cel.Input) ref.Val {
	switch q := r.request; input {
	case objectInput:
		return r.object
	case oldObjectInput:
		if r.oldObject == nil {
			return types.NullValue
		}
		return r.oldObject
	case requestInput:
		return r.requestValue(r.plan.request())
	case conditionRequestInput:
		return r.requestValue(r.plan.conditionRequest())
	case namespaceInput:
		return r.namespaceObject()
	case authorizerInput:
		return library.NewAuthorizerVal(r.user(), r.authorize())
	case resourceAuthorizerInput:
		target := admission.NewAttributesRecord(nil, nil, q.RequestKind, q.Namespace, q.Name, q.RequestResource, q.SubResource, "", nil, false, nil)
		return library.NewResourceAuthorizerVal(r.user(), r.authorize(), target)
	}
	return types.NewErr("unknown input %d", input)
}

// requestValue is `request`. Kubernetes leaves out the optional fields that are empty.
func (r *inputs) requestValue(shapeFields *values.Map) ref.Val {
	q := r.request
	fields := map[string]any{"dryRun": q.DryRun, "options": q.memory.sources.options}
	if userInfo := r.userInfo(); userInfo != nil {
		fields["userInfo"] = userInfo
	} else {
		fields["userInfo"] = map[string]any{}
	}
	if q.Name != "" {
		fields["name"] = q.Name
	}
	if q.Namespace != "" {
		fields["namespace"] = q.Namespace
	}
	return q.memory.document.Extend(shapeFields, fields)
}

// requestFields gives the part of `request` that is the same for all of a shape. Kubernetes blanks the uid and the objects.
func (s Shape) requestFields(resource schema.GroupVersionResource) func() *values.Map {
	kind := func(k schema.GroupVersionKind) any {
		return map[string]any{"group": k.Group, "version": k.Version, "kind": k.Kind}
	}
	named := func(r schema.GroupVersionResource) any {
		return map[string]any{"group": r.Group, "version": r.Version, "resource": r.Resource}
	}
	return sync.OnceValue(func() *values.Map {
		fields := map[string]any{
			"uid": "", "object": nil, "oldObject": nil, "operation": s.Operation,
			"kind": kind(s.Kind), "resource": named(resource), "requestKind": kind(s.RequestKind), "requestResource": named(s.RequestResource),
		}
		if s.SubResource != "" {
			fields["subResource"], fields["requestSubResource"] = s.SubResource, s.SubResource
		}
		return values.Shared(fields).(*values.Map)
	})
}

func (r *inputs) userInfo() *values.Map {
	info, _ := r.request.memory.document.Value(r.request.memory.sources.userInfo).(*values.Map)
	return info
}

func (r *inputs) user() user.Info {
	text := func(v ref.Val) string {
		s, _ := v.(types.String)
		return string(s)
	}
	texts := func(v ref.Val) []string {
		if list, ok := v.(*values.List); ok {
			return each(list.Items(), text)
		}
		return nil
	}
	given := r.userInfo()
	info := &user.DefaultInfo{Name: r.request.username, UID: text(given.Field("uid")), Groups: texts(given.Field("groups")), Extra: map[string][]string{}}
	if extra := given.Map("extra"); extra != nil {
		for i := range extra.Len() {
			info.Extra[text(extra.KeyAt(i))] = texts(extra.ValueAt(i))
		}
	}
	return info
}

// authorize asks each question once per request, and within the request's deadline, which CEL does not pass on.
func (r *inputs) authorize() authorizer.UnconditionalAuthorizer {
	if r.authorizer == nil {
		r.authorizer = admissionauthorizer.NewCachingAuthorizer(authorizer.AuthorizerFunc(
			func(_ context.Context, question authorizer.Attributes) (authorizer.Decision, string, error) {
				if r.engine.world.Authorizer == nil {
					r.decision.markUndecidable("a policy asks the authorizer, which only a cluster has")
					return authorizer.DecisionNoOpinion, "", errors.New("there is no authorizer")
				}
				return r.engine.world.Authorizer.Authorize(r.ctx, question)
			}))
	}
	return r.authorizer
}
