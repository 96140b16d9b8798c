package registration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	v1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
)

// Registrar is the only writer of celgate's webhook configurations. Register is for one goroutine at a time.
type Registrar struct {
	Options Options
	Clients cluster.Clients
	// Reached says that kube-apiserver has been seen to call celgate. Until then every entry fails open, and soon.
	Reached atomic.Bool

	hadOwner bool
}

// Register makes the cluster's configurations meet exactly these needs.
func (r *Registrar) Register(ctx context.Context, needs ...Need) error {
	validatingClient, mutatingClient := r.Clients.Admission.ValidatingWebhookConfigurations(), r.Clients.Admission.MutatingWebhookConfigurations()
	storedValidating, validatingErr := read(ctx, validatingClient, r.Options.Name, &v1.ValidatingWebhookConfiguration{})
	storedMutating, mutatingErr := read(ctx, mutatingClient, r.Options.Name, &v1.MutatingWebhookConfiguration{})
	// The owner is read last, so that a configuration which went with its owner is never taken for one to restore.
	owner, ownerErr := r.owner(ctx)
	if err := errors.Join(validatingErr, mutatingErr, ownerErr); err != nil {
		return fmt.Errorf("registering webhooks: %w", err)
	}

	// Entries that fail closed were written by a leader that had been reached.
	if slices.ContainsFunc(storedValidating.Webhooks, func(w v1.ValidatingWebhook) bool { return r.failsClosedHere(w.FailurePolicy, w.ClientConfig) }) ||
		slices.ContainsFunc(storedMutating.Webhooks, func(w v1.MutatingWebhook) bool { return r.failsClosedHere(w.FailurePolicy, w.ClientConfig) }) {
		r.Reached.Store(true)
	}
	validating, mutating := r.wanted(needs)
	validating.OwnerReferences, mutating.OwnerReferences = owner, owner
	if err := errors.Join(
		write(ctx, validatingClient, storedValidating, validating, func(c *v1.ValidatingWebhookConfiguration) *[]v1.ValidatingWebhook { return &c.Webhooks }),
		write(ctx, mutatingClient, storedMutating, mutating, func(c *v1.MutatingWebhookConfiguration) *[]v1.MutatingWebhook { return &c.Webhooks }),
	); err != nil {
		return fmt.Errorf("registering webhooks: %w", err)
	}
	return nil
}

func (r *Registrar) failsClosedHere(policy *v1.FailurePolicyType, client v1.WebhookClientConfig) bool {
	return *policy == v1.Fail && address(client) == r.Options.address()
}

func (r *Registrar) wanted(needs []Need) (*v1.ValidatingWebhookConfiguration, *v1.MutatingWebhookConfiguration) {
	validating, mutating := r.Options.Configurations(needs...)
	if !r.Reached.Load() {
		open, soon := new(v1.Ignore), new(int32(healingTimeoutSeconds))
		for i := range validating.Webhooks {
			validating.Webhooks[i].FailurePolicy, validating.Webhooks[i].TimeoutSeconds = open, soon
		}
		for i := range mutating.Webhooks {
			mutating.Webhooks[i].FailurePolicy, mutating.Webhooks[i].TimeoutSeconds = open, soon
		}
	}
	validating.Webhooks = append(validating.Webhooks, r.Options.checkWebhook(caBundleOf(needs)))

	var ids []string
	for _, need := range needs {
		ids = append(ids, need.ID)
	}
	slices.Sort(ids)
	meets := map[string]string{meetsAnnotation: strings.Join(slices.Compact(ids), " ")}
	validating.Annotations, mutating.Annotations = meets, meets
	return validating, mutating
}

// owner gives the reference to the ClusterRole, if there is one. Once it has been seen, its absence means an uninstall.
func (r *Registrar) owner(ctx context.Context) ([]metav1.OwnerReference, error) {
	role, err := r.Clients.Metadata.Resource(rbacv1.SchemeGroupVersion.WithResource("clusterroles")).Get(ctx, r.Options.Owner, metav1.GetOptions{})
	switch missing := apierrors.IsNotFound(err); {
	case err != nil && !missing:
		return nil, err
	case missing && !r.hadOwner:
		return nil, nil
	case missing || role.DeletionTimestamp != nil:
		return nil, fmt.Errorf("their owner, ClusterRole %s, has been deleted", r.Options.Owner)
	}
	r.hadOwner = true
	return []metav1.OwnerReference{{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: role.Name, UID: role.UID}}, nil
}

type configuration interface {
	runtime.Object
	metav1.Object
}

type configurationClient[C configuration] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (C, error)
	Create(ctx context.Context, config C, options metav1.CreateOptions) (C, error)
	Update(ctx context.Context, config C, options metav1.UpdateOptions) (C, error)
}

// read gives the stored configuration, or else blank.
func read[C configuration](ctx context.Context, client configurationClient[C], name string, blank C) (C, error) {
	stored, err := client.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		blank.SetName(name)
		return blank, nil
	}
	return stored, err
}

// write stores what is wanted unless it is there already. It keeps the labels and annotations that others have added.
func write[C configuration, W any](ctx context.Context, client configurationClient[C], stored, wanted C, webhooks func(C) *[]W) error {
	next := stored.DeepCopyObject().(C)
	next.SetLabels(labels.Merge(stored.GetLabels(), wanted.GetLabels()))
	next.SetAnnotations(labels.Merge(stored.GetAnnotations(), wanted.GetAnnotations()))
	if owner := wanted.GetOwnerReferences(); owner != nil {
		next.SetOwnerReferences(owner)
	}
	*webhooks(next) = *webhooks(wanted)
	if isOff(stored) {
		*webhooks(next) = nil
	}
	if equality.Semantic.DeepEqual(next, stored) {
		return nil
	}
	if err := policies.ValidateWebhookConfiguration(wanted, nil).ToAggregate(); err != nil {
		return err
	}
	var err error
	if stored.GetResourceVersion() == "" {
		_, err = client.Create(ctx, next, metav1.CreateOptions{})
	} else {
		_, err = client.Update(ctx, next, metav1.UpdateOptions{})
	}
	return err
}
