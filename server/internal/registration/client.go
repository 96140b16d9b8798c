package registration

import (
	"context"
	"fmt"

	v1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
)

// storableBytes leaves room for a configuration's metadata within the 1.5 MiB that etcd takes. A dry run does not get that far.
const storableBytes = 1 << 20

// read gives the configurations from the server, not from a watch.
func (o *Options) read(ctx context.Context, clients cluster.Clients) (Registered, error) {
	registered := Registered{options: o}
	for i, phase := range phases {
		stored, err := clients.Dynamic.Resource(resourceOf(phase)).Get(ctx, o.Name, metav1.GetOptions{})
		if err == nil {
			registered.configs[i] = &configuration{}
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, registered.configs[i])
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return registered, err
		}
	}
	return registered, nil
}

// withWebhooks gives what should take the place of a stored configuration, which may be nil.
// It keeps the labels and annotations that others have added.
func (o Options) withWebhooks(stored *configuration, webhooks []v1.MutatingWebhook) *configuration {
	next := &configuration{ObjectMeta: metav1.ObjectMeta{Name: o.Name}, Webhooks: webhooks}
	if stored != nil {
		next.TypeMeta, next.ObjectMeta = stored.TypeMeta, stored.ObjectMeta
	}
	next.Labels = labels.Merge(next.Labels, labels.Set{"app.kubernetes.io/managed-by": "celgate"})
	next.Annotations = labels.Merge(next.Annotations, labels.Set{namespaceAnnotation: o.Namespace, aksAnnotation: "true"})
	return next
}

// write fails with a conflict if the configuration has changed since it was read.
func write(ctx context.Context, clients cluster.Clients, phase policies.Phase, c *configuration, dryRun []string) error {
	if size := c.Size(); size > storableBytes {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the webhook configuration would take %d KiB", size>>10))
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(c)
	if err != nil {
		return err
	}
	object, client := &unstructured.Unstructured{Object: content}, clients.Dynamic.Resource(resourceOf(phase))
	object.SetGroupVersionKind(v1.SchemeGroupVersion.WithKind(string(phase) + "WebhookConfiguration"))
	if c.ResourceVersion == "" {
		_, err = client.Create(ctx, object, metav1.CreateOptions{DryRun: dryRun})
	} else {
		_, err = client.Update(ctx, object, metav1.UpdateOptions{DryRun: dryRun})
	}
	return err
}

// Try asks the server whether it would store configurations for some specs. It changes nothing.
func (o Options) Try(ctx context.Context, clients cluster.Clients, specs ...Spec) error {
	return retry.OnError(retry.DefaultRetry, isRace, func() error {
		registered, err := o.read(ctx, clients)
		for i, phase := range phases {
			if err == nil {
				err = write(ctx, clients, phase, o.withWebhooks(registered.configs[i], o.webhooks(phase, specs)), []string{metav1.DryRunAll})
			}
		}
		return err
	})
}

func isRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// IsRefusal tells an answer about a configuration's content from an outage.
func IsRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}
