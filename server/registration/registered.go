package registration

import (
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/server/cluster"
)

const (
	// meetsAnnotation lists the IDs of the needs that a configuration was written for.
	meetsAnnotation = "celgate.dev/meets"
	// offAnnotation, with the value "true", keeps a configuration without entries.
	offAnnotation = "celgate.dev/off"
)

// Registered follows the two configurations.
type Registered struct {
	validating *cluster.Objects[*v1.ValidatingWebhookConfiguration]
	mutating   *cluster.Objects[*v1.MutatingWebhookConfiguration]
}

// Watch runs until the context ends. It calls changed, which must not block, after each change.
func Watch(ctx context.Context, clients cluster.Clients, name string, changed func()) Registered {
	only := cluster.Selection{Name: name}
	return Registered{
		cluster.WatchObjects[*v1.ValidatingWebhookConfiguration](ctx, "validating configuration", clients.Admission.ValidatingWebhookConfigurations(), only, changed),
		cluster.WatchObjects[*v1.MutatingWebhookConfiguration](ctx, "mutating configuration", clients.Admission.MutatingWebhookConfigurations(), only, changed),
	}
}

// Meets reports whether both configurations were written for a need.
func (r Registered) Meets(need Need) bool {
	meeting := slices.DeleteFunc(r.both(), func(config metav1.Object) bool {
		return !slices.Contains(strings.Fields(config.GetAnnotations()[meetsAnnotation]), need.ID)
	})
	return len(meeting) == 2
}

// Off reports whether either configuration has been turned off.
func (r Registered) Off() bool {
	return slices.ContainsFunc(r.both(), isOff)
}

func (r Registered) both() (configs []metav1.Object) {
	for _, config := range r.validating.List() {
		configs = append(configs, config)
	}
	for _, config := range r.mutating.List() {
		configs = append(configs, config)
	}
	return configs
}

func isOff(config metav1.Object) bool {
	return config.GetAnnotations()[offAnnotation] == "true"
}
