package registration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
)

const (
	// An edited configuration is restored at once a few times, and then once in restoreEvery.
	restoreBurst, restoreEvery = 4, 2 * time.Second
	// handoverTime is for another installation to restore its configurations, before they count as given up.
	handoverTime = 30 * time.Second
)

// ErrEdited says that something else keeps changing the configurations.
var ErrEdited = errors.New("something keeps editing them, so they are restored only every " + restoreEvery.String())

// Registrar is the only writer of celgate's webhook configurations. It is for one goroutine at a time.
type Registrar struct {
	Options Options
	Clients cluster.Clients
	Log     *zap.Logger

	hadOwner, reached bool
	chainAfter        time.Time
	// other is the namespace of the installation that last had the configurations, and otherUntil how long that holds.
	other      string
	otherUntil time.Time

	layouts  [2]layout
	restores *rate.Limiter
}

// layout is the entries for some specs.
type layout struct {
	ids      string
	webhooks []v1.MutatingWebhook
	// written is what was last stored or found to be right. Any other content has been edited by someone else.
	written *configuration
}

// Register makes the cluster's configurations meet exactly the specs that allSpecs gives. Until kube-apiserver has reached celgate,
// every entry fails open, and soon. allSpecs is asked after the configurations are read, so that no later writer's work can be undone.
func (r *Registrar) Register(ctx context.Context, allSpecs func() (specs []Spec, reached bool, err error)) error {
	registered, err := r.Options.read(ctx, r.Clients)
	if err != nil {
		return err
	}
	if err := r.checkOwnership(ctx, registered); err != nil {
		return err
	}
	specs, reached, err := allSpecs()
	if err != nil {
		return err
	}
	r.reached = r.reached || reached || registered.Reached()
	home, err := r.Clients.Metadata.Resource(cluster.Namespaces).Get(ctx, r.Options.Namespace, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// The owner is read last, so that a configuration which went with its owner is never taken for one to restore.
	owner, err := r.owner(ctx, home)
	if err != nil {
		return err
	}
	var errs []error
	for i, phase := range phases {
		wanted := r.wanted(i, registered.configs[i], specs)
		wanted.OwnerReferences = []metav1.OwnerReference{owner}
		if isOff(wanted) || home.DeletionTimestamp != nil { // The replicas are about to go with their namespace.
			wanted.Webhooks = nil
		}
		errs = append(errs, r.store(ctx, phase, &r.layouts[i], registered.configs[i], wanted))
	}
	if r.restores != nil && r.restores.Tokens() < 1 && errors.Join(errs...) == nil {
		return ErrEdited
	}
	return errors.Join(errs...)
}

// StartTerm forgets what was written, since another leader may have written since.
func (r *Registrar) StartTerm() { r.layouts = [2]layout{} }

// checkOwnership refuses the configurations of another installation, for as long as its namespace exists.
func (r *Registrar) checkOwnership(ctx context.Context, registered Registered) error {
	if other := registered.OtherNamespace(); other != "" {
		r.other, r.otherUntil = other, time.Now().Add(handoverTime)
	}
	if time.Now().After(r.otherUntil) {
		return nil
	}
	if _, err := r.Clients.Metadata.Resource(cluster.Namespaces).Get(ctx, r.other, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("they belong to the installation in the namespace %s: give this one another --name, or uninstall that one", r.other)
}

func (r *Registrar) wanted(i int, stored *configuration, specs []Spec) *configuration {
	l := &r.layouts[i]
	if ids := idsOf(specs); ids != l.ids {
		l.ids, l.webhooks = ids, r.Options.webhooks(phases[i], specs)
	}
	wanted := r.Options.withWebhooks(stored, slices.Clone(l.webhooks))
	wanted.Annotations[meetsAnnotation] = l.ids
	if r.reached {
		wanted.Annotations[reachedAnnotation] = r.Options.address()
		return wanted
	}
	for i := range wanted.Webhooks {
		if w := &wanted.Webhooks[i]; w.Name != CheckWebhookName {
			w.FailurePolicy, w.TimeoutSeconds = new(v1.Ignore), new(int32(healingTimeoutSeconds))
		}
	}
	return wanted
}

// store writes unless the configuration is right already. Undoing an edit takes a turn, so that a fight with its author stays slow.
func (r *Registrar) store(ctx context.Context, phase policies.Phase, l *layout, stored, wanted *configuration) error {
	same := equality.Semantic.DeepEqual
	if stored != nil && same(stored, wanted) {
		l.written = wanted
		return nil
	}
	if l.written != nil && same(ownPart(l.written), ownPart(wanted)) {
		if r.restores == nil {
			r.restores = rate.NewLimiter(rate.Every(restoreEvery), restoreBurst)
		}
		if !r.restores.Allow() {
			return fmt.Errorf("%w; the last editor was %q", ErrEdited, lastEditor(stored))
		}
		r.Log.Warn("restoring a webhook configuration that was edited or deleted", zap.String("phase", string(phase)), zap.String("editor", lastEditor(stored)))
	}
	if err := write(ctx, r.Clients, phase, wanted, nil); err != nil {
		return err
	}
	l.written = wanted
	return nil
}

func ownPart(c *configuration) []any {
	return []any{c.Webhooks, c.OwnerReferences, c.Annotations[meetsAnnotation], c.Annotations[reachedAnnotation]}
}

func lastEditor(c *configuration) (manager string) {
	if c == nil {
		return ""
	}
	var latest time.Time
	for _, entry := range c.ManagedFields {
		if entry.Time != nil && entry.Manager != "celgate" && !entry.Time.Time.Before(latest) {
			manager, latest = entry.Manager, entry.Time.Time
		}
	}
	return manager
}
