package engine

import (
	"context"
	"errors"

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
		return r.requestValue(q.Resource)
	case conditionRequestInput:
		return r.requestValue(q.RequestResource)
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

// requestValue is `request`. Kubernetes blanks its uid and objects, and leaves out the optional fields that are empty.
func (r *inputs) requestValue(resource schema.GroupVersionResource) ref.Val {
	q := r.request
	kind := func(k schema.GroupVersionKind) any {
		return map[string]any{"group": k.Group, "version": k.Version, "kind": k.Kind}
	}
	named := func(r schema.GroupVersionResource) any {
		return map[string]any{"group": r.Group, "version": r.Version, "resource": r.Resource}
	}
	fields := map[string]any{
		"uid": "", "object": nil, "oldObject": nil, "operation": q.Operation, "dryRun": q.DryRun,
		"kind": kind(q.Kind), "resource": named(resource), "requestKind": kind(q.RequestKind), "requestResource": named(q.RequestResource),
		"userInfo": map[string]any{}, "options": q.memory.sources.options,
	}
	if userInfo := r.userInfo(); userInfo != nil {
		fields["userInfo"] = userInfo
	}
	for key, text := range map[string]string{"name": q.Name, "namespace": q.Namespace, "subResource": q.SubResource, "requestSubResource": q.SubResource} {
		if text != "" {
			fields[key] = text
		}
	}
	return q.memory.document.Record(fields)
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
