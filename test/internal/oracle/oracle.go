// Package oracle runs policies on k8s.io/apiserver's own dispatchers: the reference for tests and the baseline for benchmarks.
package oracle

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// Options configure an Oracle.
type Options struct {
	Authorizer authorizer.UnconditionalAuthorizer
	// Defaults applies celgate's table of defaults between mutations, since Kubernetes' own cannot be imported.
	// Benchmarks leave it off, which favours the baseline.
	Defaults bool
}

// Oracle is kube-apiserver's two admission plugins, less the informers.
type Oracle struct {
	validatingHooks []validating.PolicyHook
	mutatingHooks   []mutating.PolicyHook
	validating      generic.Dispatcher[validating.PolicyHook]
	mutating        generic.Dispatcher[mutating.PolicyHook]
	interfaces      admission.ObjectInterfaces
	registry        *kinds.Registry
	stored          map[schema.GroupVersionKind]cache.Indexer
}

// New compiles what was loaded. Its Objects are the cluster's Namespaces, CRDs and params, and must be complete: they get no defaults.
func New(loaded *policies.Loaded, options Options) (*Oracle, error) {
	o := &Oracle{registry: kinds.Builtin(), stored: map[schema.GroupVersionKind]cache.Indexer{}}
	for _, object := range loaded.Objects {
		if err := o.store(object.Content); err != nil {
			return nil, err
		}
	}
	// The client is asked only for a namespace that is not stored, and finds none.
	namespaces := corelisters.NewNamespaceLister(o.indexer(corev1.SchemeGroupVersion.WithKind("Namespace")))
	matcher := matching.NewMatcher(namespaces, fake.NewClientset())
	o.validating = validating.NewDispatcher(options.Authorizer, generic.NewPolicyMatcher(matcher))
	o.mutating = mutating.NewDispatcher(options.Authorizer, matcher, converters{o.registry})
	o.interfaces = newInterfaces(o.registry, options.Defaults)
	return o, o.compile(loaded.Set)
}

func (o *Oracle) indexer(kind schema.GroupVersionKind) cache.Indexer {
	if o.stored[kind] == nil {
		o.stored[kind] = cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	}
	return o.stored[kind]
}

func (o *Oracle) store(content map[string]any) error {
	object, err := Typed(content)
	if err != nil {
		return err
	}
	kind := object.GetObjectKind().GroupVersionKind()
	if kind.Kind == "CustomResourceDefinition" {
		defined, err := kinds.Define(content)
		o.registry = o.registry.With(defined)
		return err
	}
	return o.indexer(kind).Add(object)
}

// params stands in for a synced informer.
type params struct {
	cache.SharedIndexInformer
	lister cache.GenericLister
}

func (p params) Informer() cache.SharedIndexInformer { return p }
func (p params) Lister() cache.GenericLister         { return p.lister }
func (p params) HasSynced() bool                     { return true }

func (o *Oracle) params(p *policies.Policy) (informers.GenericInformer, meta.RESTScope, error) {
	if p.ParamKind == nil {
		return nil, nil, nil
	}
	gvk := schema.FromAPIVersionAndKind(p.ParamKind.APIVersion, p.ParamKind.Kind)
	kind := o.registry.Find(gvk)
	if kind == nil {
		return nil, nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", gvk)
	}
	informer := params{lister: cache.NewGenericLister(o.indexer(gvk), kind.GroupVersionResource().GroupResource())}
	if kind.Namespaced {
		return informer, meta.RESTScopeNamespace, nil
	}
	return informer, meta.RESTScopeRoot, nil
}

// Answer is what a client, the audit log and storage would see.
type Answer struct {
	Status           *metav1.Status // It is nil when the request is allowed.
	Warnings         []string
	AuditAnnotations map[string]string
	Object           runtime.Object
}

func (a *Answer) AddWarning(_, text string) { a.Warnings = append(a.Warnings, text) }

type recording struct {
	admission.Attributes
	answer *Answer
}

func (r recording) AddAnnotation(key, value string) error {
	if r.answer.AuditAnnotations == nil {
		r.answer.AuditAnnotations = map[string]string{}
	}
	r.answer.AuditAnnotations[key] = value
	return nil
}

// Validate runs the validating plugin.
func (o *Oracle) Validate(ctx context.Context, request *Request) (*Answer, error) {
	answer := &Answer{}
	attributes := recording{request.attributes(request.object), answer}
	return answer, answer.settle(o.validating.Dispatch(warning.WithWarningRecorder(ctx, answer), attributes, o.interfaces, o.validatingHooks))
}

// Mutate runs the mutating plugin, and again if it asks to be reinvoked.
func (o *Oracle) Mutate(ctx context.Context, request *Request) (*Answer, error) {
	if request.Operation == "DELETE" {
		return &Answer{}, nil
	}
	answer := &Answer{Object: request.object.DeepCopyObject()}
	attributes := request.attributes(answer.Object)
	err := o.mutating.Dispatch(ctx, attributes, o.interfaces, o.mutatingHooks)
	if again := attributes.GetReinvocationContext(); err == nil && again.ShouldReinvoke() {
		again.SetIsReinvoke()
		err = o.mutating.Dispatch(ctx, attributes, o.interfaces, o.mutatingHooks)
	}
	return answer, answer.settle(err)
}

func (a *Answer) settle(err error) error {
	if status := (*apierrors.StatusError)(nil); errors.As(err, &status) {
		a.Status = &status.ErrStatus
		return nil
	}
	return err
}
