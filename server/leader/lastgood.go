package leader

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/celgate/celgate/server/cluster"
)

// storeLastGood keeps a copy of each policy ConfigMap's last good version, and no others.
// It leaves alone what a later celgate wrote and this one cannot read.
func storeLastGood(ctx context.Context, client coreclient.ConfigMapInterface, view *View) error {
	unclaimed := map[string]*corev1.ConfigMap{}
	for _, stored := range view.Copies {
		unclaimed[stored.Name] = stored
	}
	var errs []error
	for _, m := range view.ConfigMaps {
		if m.Good != nil && m.StoredErr == nil {
			errs = append(errs, store(ctx, client, m.Copy(), unclaimed[m.CopyName()]))
		}
		delete(unclaimed, m.CopyName())
	}
	for _, stored := range unclaimed {
		if cluster.HasKnownFormat(stored) {
			errs = append(errs, client.Delete(ctx, stored.Name, *metav1.NewRVDeletionPrecondition(stored.ResourceVersion)))
		}
	}
	for i, err := range errs {
		// These mean that the view is behind, and the watch that catches up starts another round.
		if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			errs[i] = nil
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("storing last good versions: %w", err)
	}
	return nil
}

func store(ctx context.Context, client coreclient.ConfigMapInterface, wanted, stored *corev1.ConfigMap) (err error) {
	switch same := equality.Semantic.DeepEqual; {
	case stored == nil:
		_, err = client.Create(ctx, wanted, metav1.CreateOptions{})
	case cluster.HasKnownFormat(stored) && (!same(stored.Data, wanted.Data) || !same(stored.BinaryData, wanted.BinaryData)):
		wanted.ResourceVersion = stored.ResourceVersion
		_, err = client.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	return err
}
