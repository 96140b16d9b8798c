package registration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The configurations must go when either the ClusterRole or the namespace does, even if no replica runs. The garbage
// collector waits for all of an object's owners, so they form a chain: the namespace owns the role, which owns the configurations.

var clusterRoles = rbacv1.SchemeGroupVersion.WithResource("clusterroles")

// owner is the ClusterRole, or the namespace if there is no such role. Once the role has been seen, its absence means an uninstall.
func (r *Registrar) owner(ctx context.Context, home *metav1.PartialObjectMetadata) (metav1.OwnerReference, error) {
	namespace := metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: home.Name, UID: home.UID}
	role, err := r.Clients.Metadata.Resource(clusterRoles).Get(ctx, r.Options.Owner, metav1.GetOptions{})
	switch missing := apierrors.IsNotFound(err); {
	case err != nil && !missing:
		return namespace, err
	case missing && !r.hadOwner:
		return namespace, nil
	case missing || role.DeletionTimestamp != nil:
		return namespace, fmt.Errorf("their owner, ClusterRole %s, has been deleted", r.Options.Owner)
	}
	r.hadOwner = true
	r.chain(ctx, role, namespace)
	return metav1.OwnerReference{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: role.Name, UID: role.UID}, nil
}

// chain leaves alone a role that is not named after celgate, or that something else owns, since others may depend on it.
func (r *Registrar) chain(ctx context.Context, role *metav1.PartialObjectMetadata, namespace metav1.OwnerReference) {
	isSettled := func(owner metav1.OwnerReference) bool {
		return owner.UID == namespace.UID || owner.Kind != namespace.Kind
	}
	if role.Name != r.Options.Name || slices.ContainsFunc(role.OwnerReferences, isSettled) || time.Now().Before(r.chainAfter) {
		return
	}
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"ownerReferences": []metav1.OwnerReference{namespace}}}) // It cannot fail.
	if _, err := r.Clients.Metadata.Resource(clusterRoles).Patch(ctx, role.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		r.chainAfter = time.Now().Add(time.Minute)
		r.Log.Warn("could not make celgate's namespace the owner of its ClusterRole; deleting the namespace while no replica runs would leave the webhooks behind", zap.Error(err))
	}
}
