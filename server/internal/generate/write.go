package generate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"go.uber.org/zap"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/server/cluster"
)

func (r *reconciler) client(id objectID) dynamic.ResourceInterface {
	return r.Writer.Dynamic.Resource(id.resource).Namespace(id.Namespace)
}

// ensure writes nothing when the stored object is as wanted, or is someone else's.
func (p *pass) ensure(ctx context.Context, g engine.Generated, id objectID, wanted *unstructured.Unstructured) error {
	if err := p.copyData(wanted, g.CopyFrom); err != nil {
		return err
	}
	stored, last, err := p.watches.stored(id)
	if stored == nil && err == nil {
		stored, err = p.fetch(ctx, id)
	}
	if err != nil {
		return err
	}
	if !p.takeOwnership(g, id, stored) {
		return errConflict
	}
	want := digestOfWanted(wanted)
	switch {
	case stored != nil && stored.isOwnedBy(p.trigger.GetUID()) && (stored.digest == want || last == lastWrite{want, stored.digest} || p.isMutated(ctx, id, wanted, stored, want)):
		return nil
	case g.Observed && stored == nil:
		p.logWrite(g.Policy, "create", id, wanted.GetKind(), true)
		return nil
	case g.Observed:
		p.logWrite(g.Policy, "update", id, wanted.GetKind(), true)
		return nil
	}
	endWrite := p.watches.beginWrite(id)
	result, created, err := p.write(ctx, id, wanted, want, stored)
	endWrite(want, result)
	switch {
	case err != nil:
		return err
	case created:
		p.logWrite(g.Policy, "create", id, wanted.GetKind(), false)
	case stored == nil || result.meta.ResourceVersion != stored.meta.ResourceVersion:
		p.logWrite(g.Policy, "update", id, wanted.GetKind(), false)
	}
	return nil
}

// fetch finds an object that the watch does not show: someone else's, or one that has lost its label.
func (p *pass) fetch(ctx context.Context, id objectID) (*summary, error) {
	stored, err := p.client(id).Get(ctx, id.Name, metav1.GetOptions{})
	if err != nil {
		return nil, when(!apierrors.IsNotFound(err), err)
	}
	return summarize(stored), nil
}

// takeOwnership enters the object in the inventory, and reports whether it is this trigger's to keep.
// Once it is in the inventory, nothing done to the object changes that.
func (p *pass) takeOwnership(g engine.Generated, id objectID, stored *summary) bool {
	known, listed := p.inventory.find(id)
	switch {
	case !listed && stored != nil && !g.Adopt && !engine.GeneratedFor(p.trigger, &stored.meta):
		return false
	case g.Observed:
		return !listed || known.trigger == p.id
	}
	return p.inventory.record(entry{id, p.id, p.trigger.GetUID(), g.Policy, g.Prune})
}

// isMutated reports whether the stored object is what celgate's own mutations make of a new one. Writing would undo those that see only creations.
func (p *pass) isMutated(ctx context.Context, id objectID, wanted *unstructured.Unstructured, stored *summary, want digest) bool {
	request := engine.Creation(wanted.Object, id.resource, authenticationv1.UserInfo{})
	defer request.Release()
	decision, err := p.current.Engine.Mutate(ctx, request, engine.AsSent)
	return err == nil && decision.Object != nil && stored.digest == digest{hash(contentOf(decision.Object)), want.marks}
}

func (p *pass) write(ctx context.Context, id objectID, wanted *unstructured.Unstructured, want digest, stored *summary) (_ *summary, created bool, err error) {
	if stored != nil && !stored.appliedOnly {
		if err := p.convertToApplied(ctx, id); err != nil {
			return nil, false, err
		}
	}
	result, created, err := p.apply(ctx, id, wanted)
	exclusive := engine.IsExclusive(id.resource)
	// Applying leaves the fields that others have added, and one of them may be a hole in a NetworkPolicy.
	if err == nil && exclusive && !created && hash(contentOf(result.Object)) != want.content {
		exact := contentOf(wanted.Object)
		exact["metadata"] = result.Object["metadata"]
		result, err = p.client(id).Update(ctx, &unstructured.Unstructured{Object: exact}, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	if exclusive && stored != nil && touchesImmutableField(err) {
		result, created, err = p.replace(ctx, id, wanted)
	}
	if err != nil {
		return nil, false, err
	}
	return summarize(result), created, nil
}

func (p *pass) apply(ctx context.Context, id objectID, wanted *unstructured.Unstructured) (result *unstructured.Unstructured, created bool, err error) {
	body, err := json.Marshal(wanted.Object)
	if err != nil {
		return nil, false, err
	}
	result = &unstructured.Unstructured{}
	err = p.Writer.Request(http.MethodPatch, id.resource, id.Namespace).Name(id.Name).SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).
		Param("fieldManager", fieldManager).Param("force", "true").Body(body).Do(ctx).WasCreated(&created).Into(result)
	return result, created, err
}

// convertToApplied has the server count the fields of celgate's plain writes as applied, so that those no longer generated go.
func (p *pass) convertToApplied(ctx context.Context, id objectID) error {
	stored, err := p.client(id).Get(ctx, id.Name, metav1.GetOptions{})
	if err != nil {
		return when(!apierrors.IsNotFound(err), err)
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(stored, ownManagers(stored), fieldManager)
	if patch != nil {
		_, err = p.client(id).Patch(ctx, id.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return err
}

// touchesImmutableField goes by the server's own validation. A policy's denial names no field.
func touchesImmutableField(err error) bool {
	var status *apierrors.StatusError
	return apierrors.IsInvalid(err) && errors.As(err, &status) && status.ErrStatus.Details != nil &&
		slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
			return cause.Field != "" && (strings.Contains(cause.Message, "immutable") || strings.Contains(cause.Message, "cannot change"))
		})
}

// replace deletes the stored object only once a dry run has shown that nothing else stands in the way of the new one.
func (p *pass) replace(ctx context.Context, id objectID, wanted *unstructured.Unstructured) (*unstructured.Unstructured, bool, error) {
	_, err := p.client(id).Create(ctx, wanted, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsAlreadyExists(err) {
		_, err = p.delete(ctx, id)
	}
	if err != nil {
		return nil, false, err
	}
	result, created, err := p.apply(ctx, id, wanted)
	return result, created, cmp.Or(err, when(!created, errNotSynced)) // Someone else was quicker.
}

// delete also takes away the finalizers, with which a tenant could keep a RoleBinding in force. kind is empty if there was no object.
func (p *pass) delete(ctx context.Context, id objectID) (kind string, err error) {
	patch := `{}` // The finalizers of other kinds guard data, or what a controller has made.
	if engine.IsExclusive(id.resource) {
		patch = `{"metadata":{"finalizers":null}}`
	}
	stored, err := p.client(id).Patch(ctx, id.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: fieldManager})
	if err == nil {
		options := metav1.NewRVDeletionPrecondition(stored.GetResourceVersion())
		options.PropagationPolicy = new(metav1.DeletePropagationBackground) // By default a Job would leave its Pods.
		kind, err = stored.GetKind(), p.client(id).Delete(ctx, id.Name, *options)
	}
	return kind, when(!apierrors.IsNotFound(err), err)
}

// withdraw is for an object that its trigger should no longer have. One that is not pruned stays, and is no longer kept.
func (p *pass) withdraw(ctx context.Context, e entry) error {
	if e.prune && (p.Observe || p.generator(e.policy).Observe()) {
		p.logWrite(e.policy, "delete", e.object, e.object.resource.Resource, true)
		return nil
	}
	if e.prune {
		kind, err := p.delete(ctx, e.object)
		if err != nil {
			return withoutSecrets(e.object, err)
		}
		if kind != "" {
			p.logWrite(e.policy, "delete", e.object, kind, false)
		}
	}
	p.inventory.release(e.object)
	return nil
}

func (p *pass) logWrite(policy, verb string, id objectID, kind string, observed bool) {
	if !observed {
		p.metrics.writes.WithLabelValues(policy, verb).Inc()
	}
	p.Log.Info("generated", zap.String("policy", policy), zap.String("verb", verb), zap.String("kind", kind),
		zap.String("namespace", id.Namespace), zap.String("name", id.Name), zap.Bool("observed", observed))
}

// withoutSecrets keeps only the reason for which a Secret was refused, since a policy's denial may quote its data.
func withoutSecrets(id objectID, err error) error {
	var status *apierrors.StatusError
	if id.resource != cluster.Secrets || !errors.As(err, &status) {
		return err
	}
	redacted := *status
	redacted.ErrStatus.Message = fmt.Sprintf("kube-apiserver refused it: %d %s", status.ErrStatus.Code, status.ErrStatus.Reason)
	return &redacted
}
