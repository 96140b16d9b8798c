package engine

import (
	"context"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/match"
)

// World is all that a decision may depend on beside the policies and the request.
// The server fills it from a cluster, and simulate.Files from documents.
type World struct {
	Namespaces Namespaces
	Params     Params
	Kinds      Kinds
	Versions   Versions
	Objects    Objects
	Lookups    Lookups
	// Authorizer is nil when there is no cluster to ask. A policy that asks then leaves the answer Unknown.
	Authorizer authorizer.UnconditionalAuthorizer
	// Version is the cluster's. A few of CEL's answers depend on it.
	Version policies.Version
	// Now is the clock by which exceptions expire. It is time.Now when nil.
	Now func() time.Time
}

// Namespaces finds a namespace. It is asked at most once per request, and only when a policy needs it.
type Namespaces interface {
	Namespace(ctx context.Context, name string) (*Namespace, error)
}

// Params finds a set that holds at least the objects that a paramRef selects. An error is that binding's configuration error.
// With a nil ref it only checks the kind, and an error is that of every policy which uses the kind.
// An Engine remembers the answers, so build a new one when they change. The sets themselves may change at any time.
type Params interface {
	Params(kind admissionregistrationv1.ParamKind, ref *admissionregistrationv1.ParamRef) (*ParamSet, error)
}

// Objects lists the stored, unstructured objects of one of kinds.PluginInputs, from which kube-apiserver fills in a Pod.
// The namespace is empty for a cluster-scoped kind. Objects that cannot be read are left out.
type Objects interface {
	Objects(ctx context.Context, kind schema.GroupVersionKind, namespace string) []map[string]any
}

// Lookups finds a set that holds at least the objects and fields of a lookup. An error is the policy's configuration error.
// An Engine remembers the answers, so build a new one when they change. The sets themselves may change at any time.
type Lookups interface {
	Lookup(cel.Lookup) (*LookupSet, error)
}

// Kinds finds what is needed to mutate a kind. It returns nil for a kind that it does not know.
type Kinds interface {
	Kind(ctx context.Context, kind schema.GroupVersionKind) (*kinds.Kind, error)
}

// Versions lists the served names of a resource, itself included, in a stable order.
// An Engine remembers the answers, so build a new one when they change.
type Versions = match.Versions
