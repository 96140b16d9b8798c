// Package simulate says what a cluster with some policies would answer to an object. It does what kube-apiserver does
// around admission: it decodes and defaults the object, mutates it, prepares it for storage, and validates it.
// Then it runs celgate's generators. It needs no cluster, so it suits go test.
//
// Start with [Load] and [Simulator.Create]. This package is a stable API.
package simulate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// Request is what a client asks of the cluster. Its maps are never changed.
type Request struct {
	// Object is a manifest, or an AdmissionReview, which says everything itself. For a DELETE it is what is deleted.
	Object map[string]any
	// OldObject is what an UPDATE replaces. Without it, the update changes nothing.
	OldObject map[string]any
	// Stored says that Object came from a server, and so is not decoded or prepared again.
	Stored bool
	// StoredJSON, unless nil, is the whole of a Stored object, and Object then needs only its apiVersion, kind and metadata.
	// It is for the creation of a built-in kind that no mutating policy or generator matches.
	StoredJSON []byte

	// Operation is by default the one that the objects and the subresource imply.
	Operation   string
	Subresource string
	// Namespace is for an object that names none. It defaults to "default".
	Namespace string
	// User defaults to DefaultUser. Every user but the anonymous one is in system:authenticated.
	User authenticationv1.UserInfo
	// DryRun is what policies see as request.dryRun. Nothing is generated for a dry run.
	DryRun bool

	Trace engine.TraceLevel
	Notes *engine.Notes
}

// DefaultUser makes the requests that name no user.
const DefaultUser = "celcheck"

// Simulator is a cluster's admission. It is safe for concurrent use.
type Simulator struct {
	engine *engine.Engine
	// native has only kube-apiserver's own policies, which also apply in celgate's namespace. It is nil when there are none.
	native             *engine.Engine
	set                policies.Set
	settings           engine.Settings
	world              engine.World
	mutates, generates bool
}

// Load returns the admission of a new cluster that holds the policies, params, Namespaces and CRDs of some files and folders.
// It is an error if they hold no policy with a binding, since every object would then be allowed.
func Load(paths ...string) (*Simulator, error) {
	loaded, err := policies.LoadFiles(nil, paths...)
	if err != nil {
		return nil, err
	}
	if !loaded.HasBound() {
		return nil, fmt.Errorf("found no policy with a binding in %q", paths)
	}
	world, err := Files(loaded.Objects)
	if err != nil {
		return nil, err
	}
	return New(loaded.Set, world, engine.Settings{}), nil
}

// New returns the admission of a cluster that has these policies. The World may come from Files.
func New(set policies.Set, world engine.World, settings engine.Settings) *Simulator {
	if world.Now == nil {
		world.Now = time.Now
	}
	has := func(phase policies.Phase) bool {
		return slices.ContainsFunc(set.Policies, func(p *policies.Joined) bool { return p.Phase == phase })
	}
	s := &Simulator{engine: engine.New(set, world, settings), set: set, settings: settings, world: world, mutates: has(policies.Mutating), generates: has(policies.Generating)}
	if native := set.Only(func(p *policies.Joined) bool { return p.Native }); len(native.Policies) > 0 {
		s.native = engine.New(native, world, engine.Settings{NoProvenance: true})
	}
	return s
}

// Create answers the creation of a typed or unstructured object. One of a built-in Go type needs no apiVersion or kind.
func (s *Simulator) Create(ctx context.Context, created runtime.Object) (*Result, error) {
	content, err := Unstructured(created)
	if err != nil {
		return nil, err
	}
	return s.Run(ctx, Request{Object: content})
}

// Unstructured converts an object for a Request. It goes through JSON, as a client would.
func Unstructured(typed runtime.Object) (content map[string]any, err error) {
	text, err := json.Marshal(typed)
	if err != nil {
		return nil, err
	}
	if err := utiljson.Unmarshal(text, &content); err != nil || !object.Kind(content).Empty() {
		return content, err
	}
	known, _, err := scheme.Scheme.ObjectKinds(typed)
	if err != nil {
		return nil, fmt.Errorf("give the %T its apiVersion and kind", typed)
	}
	content["apiVersion"], content["kind"] = known[0].ToAPIVersionAndKind()
	return content, nil
}

// Run answers any request. A denial is a Result. An error means that the request makes no sense, or that the engine failed.
func (s *Simulator) Run(ctx context.Context, request Request) (*Result, error) {
	result := &Result{Allowed: true}
	c, err := s.newCall(ctx, request, result)
	var unknown unknownError
	var refused badRequestError
	switch {
	case errors.Is(err, errNoPolicy):
		result.Submitted, result.Object = request.Object, request.Object
		return result, nil
	case errors.As(err, &unknown):
		result.Allowed, result.Message, result.Unknown = false, err.Error(), []string{err.Error()}
		return result, nil
	case errors.As(err, &refused):
		return result.refuse(err), nil
	case err != nil:
		return nil, err
	}

	c.object = s.withLimitRanges(ctx, c, c.object)
	result.Submitted, result.Object = c.object, c.object
	if s.mutates {
		if result.Mutation, err = s.ask(ctx, c, (*engine.Engine).Mutate, request); err != nil {
			return nil, err
		}
		result.add(result.Mutation)
		if !result.Allowed {
			return result, nil
		}
		if result.Patched() {
			result.Object = s.withLimitRanges(ctx, c, s.converted(ctx, result.Object))
		}
	}
	if err := c.prepare(result.Object, s.world.Now()); err != nil {
		return result.refuse(err), nil
	}
	if result.Validation, err = s.ask(ctx, c, (*engine.Engine).Validate, request); err != nil {
		return nil, err
	}
	result.add(result.Validation)
	if s.generates && !request.DryRun && (result.Allowed || request.Stored) {
		return result, s.generate(ctx, c, request.Trace, result)
	}
	return result, nil
}

// generate does what celgate would once the object is stored.
func (s *Simulator) generate(ctx context.Context, c *call, trace engine.TraceLevel, result *Result) error {
	if c.object == nil || c.SubResource != "" {
		return nil
	}
	kind, err := s.world.Kinds.Kind(ctx, object.Kind(c.object))
	if kind == nil {
		return err
	}
	if result.Generation, err = s.engine.Generate(ctx, c.object, kind.GroupVersionResource(), trace); err != nil {
		return err
	}
	result.addUnknown(result.Generation.Unknown)
	return nil
}

// unknownError names something that only a cluster has.
type unknownError struct{ error }

// badRequestError is why kube-apiserver would refuse a request before admission.
type badRequestError struct{ error }
