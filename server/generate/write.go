package generate

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/celgate/celgate/engine"
)

// The reasons of the Events on a trigger.
const (
	ReasonConflict = "GenerationConflict"
	ReasonFailed   = "GenerationFailed"
)

var (
	errNotSynced = errors.New("not synced yet")
	errConflict  = errors.New("it exists, and celgate did not make it for this trigger")
	errTwice     = errors.New("an earlier entry makes it too")
)

// reconcile reports false when it should be tried again soon.
func (r *reconciler) reconcile(ctx context.Context, t trigger) (done bool) {
	w := r.watches.find(watchKey{role: triggers, resource: t.resource})
	if w == nil {
		return true
	}
	owner := w.get(t.key)
	if owner == nil || owner.GetNamespace() == r.Namespace || (t.resource == namespaces && t.key == r.Namespace) {
		return true
	}
	decision, err := r.engine.Load().Generate(ctx, owner.Object, t.resource, 0)
	if err != nil {
		r.report(owner, ReasonFailed, "", err.Error())
		return false
	}
	for _, f := range decision.Failures {
		if f.Sensitive {
			f.Message = "an expression failed; its error may quote the Secret"
		}
		r.report(owner, ReasonFailed, f.Policy, fmt.Sprintf("generate[%d]: %s", f.Index, f.Message))
	}
	done, made := decision.Allowed, map[string]bool{}
	for _, g := range decision.Generated {
		wanted := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(g.Object)}
		name := wanted.GetKind() + " " + keyOf(wanted)
		if err = errTwice; !made[name] {
			made[name], err = true, r.ensure(ctx, g, owner, wanted)
		}
		done = r.settle(owner, g.Policy, name, err) && done
	}
	return done
}

func (r *reconciler) settle(owner *unstructured.Unstructured, policy, name string, err error) (done bool) {
	switch {
	case err == nil || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return true
	case errors.Is(err, errNotSynced) || apierrors.IsConflict(err):
		return false
	case errors.Is(err, errConflict) || errors.Is(err, errTwice):
		r.report(owner, ReasonConflict, policy, fmt.Sprintf("%s was left alone: %v", name, err))
		return true
	}
	r.report(owner, ReasonFailed, policy, fmt.Sprintf("%s: %v", name, err))
	return false
}

func (r *reconciler) report(owner *unstructured.Unstructured, reason, policy, message string) {
	r.events.Eventf(owner, corev1.EventTypeWarning, reason, "GeneratingPolicy %q: %s", policy, message)
	r.Log.Warn("could not generate", zap.String("policy", policy), zap.String("kind", owner.GetKind()),
		zap.String("namespace", owner.GetNamespace()), zap.String("name", owner.GetName()), zap.String("message", message))
}

func (w *watch) ready() error {
	if refusal := w.refusal.Load(); !w.synced() && refusal != nil {
		return *refusal
	} else if !w.synced() {
		return errNotSynced
	}
	return nil
}

// ensure writes at most once, and not at all when the stored object is as wanted.
func (r *reconciler) ensure(ctx context.Context, g engine.Generated, owner, wanted *unstructured.Unstructured) error {
	if err := r.copyData(wanted, g.CopyFrom); err != nil {
		return err
	}
	resource := g.Resource()
	made := r.watches.ensure(watchKey{role: generated, resource: resource}, r.generatedChanged)
	if err := made.ready(); err != nil {
		return err
	}
	client, stored := r.Clients.Dynamic.Resource(resource).Namespace(wanted.GetNamespace()), made.get(keyOf(wanted))
	write := func(verb string, do func() (*unstructured.Unstructured, error)) (err error) {
		if !g.Observed {
			_, err = do()
		}
		if err == nil {
			r.Log.Info("generated", zap.String("policy", g.Policy), zap.String("verb", verb), zap.String("kind", wanted.GetKind()),
				zap.String("namespace", wanted.GetNamespace()), zap.String("name", wanted.GetName()), zap.Bool("observed", g.Observed))
		}
		return withoutSecrets(wanted, err)
	}
	if stored == nil {
		err := write("create", func() (*unstructured.Unstructured, error) { return client.Create(ctx, wanted, metav1.CreateOptions{}) })
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		// It is someone else's, or the watch has not seen it yet.
		if stored, err = client.Get(ctx, wanted.GetName(), metav1.GetOptions{}); err != nil {
			return err
		}
	}
	if !engine.GeneratedFor(owner, stored) {
		return errConflict
	}
	updated := overlay(stored, wanted)
	if equality.Semantic.DeepEqual(stored.Object, updated.Object) {
		return nil
	}
	return write("update", func() (*unstructured.Unstructured, error) { return client.Update(ctx, updated, metav1.UpdateOptions{}) })
}

// overlay gives stored the wanted content. It keeps the status, and the labels and annotations that others added.
func overlay(stored, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	updated := &unstructured.Unstructured{Object: maps.Clone(wanted.Object)}
	updated.Object["metadata"] = runtime.DeepCopyJSONValue(stored.Object["metadata"])
	if status, ok := stored.Object["status"]; ok {
		updated.Object["status"] = status
	}
	merged := func(kept, set map[string]string) map[string]string {
		all := map[string]string{}
		maps.Copy(all, kept)
		maps.Copy(all, set)
		return all
	}
	updated.SetLabels(merged(stored.GetLabels(), wanted.GetLabels()))
	updated.SetAnnotations(merged(stored.GetAnnotations(), wanted.GetAnnotations()))
	return updated
}

// withoutSecrets keeps only the reason for which a Secret was refused, since a policy's denial may quote its data.
func withoutSecrets(o *unstructured.Unstructured, err error) error {
	var status *apierrors.StatusError
	if o.GetKind() != "Secret" || !errors.As(err, &status) {
		return err
	}
	redacted := *status
	redacted.ErrStatus.Message = fmt.Sprintf("kube-apiserver refused it: %d %s", status.ErrStatus.Code, status.ErrStatus.Reason)
	return &redacted
}
