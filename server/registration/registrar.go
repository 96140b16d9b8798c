package registration

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
)

// Registrar is the only writer of celgate's webhook configurations.
type Registrar struct {
	Options Options
	Client  admissionclient.AdmissionregistrationV1Interface
}

// Register makes the cluster's configurations serve exactly these demands, and reports whether it had to write.
func (r Registrar) Register(ctx context.Context, caBundle []byte, demands ...Demand) (bool, error) {
	validating, mutating := r.Options.Configurations(caBundle, demands...)
	wroteValidating, validatingErr := write(ctx, r.Client.ValidatingWebhookConfigurations(), validating,
		func(c *v1.ValidatingWebhookConfiguration) *[]v1.ValidatingWebhook { return &c.Webhooks })
	wroteMutating, mutatingErr := write(ctx, r.Client.MutatingWebhookConfigurations(), mutating,
		func(c *v1.MutatingWebhookConfiguration) *[]v1.MutatingWebhook { return &c.Webhooks })
	if err := errors.Join(validatingErr, mutatingErr); err != nil {
		return false, fmt.Errorf("registering webhooks: %w", err)
	}
	return wroteValidating || wroteMutating, nil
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

// write stores the wanted webhooks unless they are there already. It keeps the metadata that others have added.
func write[C configuration, W any](ctx context.Context, client configurationClient[C], wanted C, webhooks func(C) *[]W) (bool, error) {
	stored, err := client.Get(ctx, wanted.GetName(), metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if err != nil && !missing {
		return false, err
	}
	if !missing && equality.Semantic.DeepEqual(webhooks(stored), webhooks(wanted)) {
		return false, nil
	}
	if err := policies.ValidateWebhookConfiguration(wanted, nil).ToAggregate(); err != nil {
		return false, err
	}
	if missing {
		_, err = client.Create(ctx, wanted, metav1.CreateOptions{})
	} else {
		*webhooks(stored) = *webhooks(wanted)
		_, err = client.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err == nil, err
}
