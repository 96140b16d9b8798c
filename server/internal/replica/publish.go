package replica

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"

	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/internal/registration"
	"github.com/celgate/celgate/server/status"
	"github.com/celgate/celgate/server/store"
)

// publish shares a round's outcome with the Lease, the leader, the ConfigMap check, /readyz and the metrics.
func (r *Replica) publish(registered registration.Registered, trust []registration.Spec, obstacle error) {
	o, before := &r.rollout, r.state.Load()
	now := &state{latest: cmp.Or(o.latest, before.latest), inEffect: o.inEffect, trust: trust}
	if o.next != nil {
		now.specs = append(slices.Clone(trust), o.next.spec)
	}
	var revision *store.Revision
	view := &cluster.View{}
	if o.inEffect != nil {
		revision, view = o.inEffect.revision, o.inEffect.view
		now.report.PolicyHash = revision.Hash
		if o.inEffect.spec.ID != o.next.spec.ID {
			now.specs = append(now.specs, o.inEffect.spec)
		}
	}
	now.statuses = now.latest.Statuses(revision, o.refusals.byPolicy, view.Faults)
	now.report.SetConfigMaps(now.statuses)
	now.report.Off, now.report.Specs = registered.Off(), before.report.Specs
	specsChanged := !slices.EqualFunc(now.specs, before.specs, func(a, b registration.Spec) bool { return a.ID == b.ID })
	if specsChanged {
		now.report.Specs = registration.EncodeSpecs(now.specs)
	}
	// The problems come first, so that no Lease has the new policies without them.
	r.diagnose(now, registered, view, obstacle)
	r.state.Store(now)
	if specsChanged {
		r.specsChanged.Notify()
	}
	if !reflect.DeepEqual(now.report, before.report) {
		r.stateChanged.Notify()
	}
	o.announced.announce(now.statuses, func(s store.Status, p store.Problem) {
		r.Log.Error("a policy ConfigMap has a problem", zap.String("configMap", s.Name), zap.String("reason", p.Reason), zap.String("message", p.Message))
	})
}

func (r *Replica) diagnose(now *state, registered registration.Registered, view *cluster.View, obstacle error) {
	ready, on := now.inEffect != nil, !registered.Off()
	counts := map[store.State]int{store.Live: 0, store.Pending: 0, store.Rejected: 0}
	var notLive, lacking error
	for _, s := range now.statuses {
		counts[s.State]++
		if s.State != store.Live && notLive == nil {
			notLive = fmt.Errorf("the ConfigMap %s is %s", s.Name, s.State)
		}
		if i := slices.IndexFunc(s.Problems, store.Problem.LacksParams); i >= 0 && lacking == nil {
			lacking = errors.New(s.Problems[i].Message)
		}
	}
	r.gauges.set(counts, len(view.Faults), registered)
	r.Health.Set(PoliciesNotLive, notLive)
	r.Health.Set(ParamsLacking, lacking)
	r.Health.Set(TurnedOff, when(!on, errors.New("a webhook configuration has the annotation celgate.dev/off")))
	r.Health.Set(NotReached, when(ready && on && !registered.Reached(), r.contact.whyNotReached()))
	r.Health.Set(NotRegistered, when(ready && on, r.rollout.covered.check(now.inEffect, registered)))
	r.Health.Set(NotReady, when(!ready, obstacle))
	r.Health.Set(WatchFailing, cmp.Or(r.watchFault(), view.Stale))
}

func when(holds bool, err error) error {
	if !holds {
		return nil
	}
	return err
}

func (r *Replica) watchFault() error {
	namespaces, definitions := r.mirror.Watches()
	for _, w := range append([]*cluster.Watch{r.configMaps.Watch, namespaces, definitions, r.copies.Watch, r.leases.Watch}, r.configurations.Watches()...) {
		if err := w.Fault(cluster.Grace); err != nil {
			return err
		}
	}
	return nil
}

// coverageCheck remembers whether some configurations send all that a step needs.
type coverageCheck struct {
	registered registration.Registered
	specID     string
	err        error
}

func (c *coverageCheck) check(inEffect *step, registered registration.Registered) error {
	if inEffect == nil || (c.registered == registered && c.specID == inEffect.spec.ID) {
		return c.err
	}
	*c = coverageCheck{registered: registered, specID: inEffect.spec.ID}
	switch {
	case !registered.Meets(inEffect.spec):
		c.err = errors.New("the webhook configurations have not been written for the policies in effect")
	case !registered.Coverage().Covers(inEffect.routesWithout(nil)):
		c.err = errors.New("the webhook configurations have been edited, and do not send all that the policies in effect match")
	}
	return c.err
}

// announcements holds the ConfigMaps' problems that have been told.
type announcements map[announcement]bool

type announcement struct {
	configMap types.UID
	problem   store.Problem
}

// announce tells of each problem when it first appears.
func (a *announcements) announce(all []store.Status, tell func(store.Status, store.Problem)) {
	current := announcements{}
	for _, s := range all {
		for _, problem := range s.Problems {
			key := announcement{s.UID, problem}
			current[key] = true
			if !(*a)[key] {
				tell(s, store.Problem{Reason: problem.Reason, Message: status.Shorten(problem.Message, status.MaxMessage)})
			}
		}
	}
	*a = current
}

// gauges describe the ConfigMaps, the configurations and the election.
type gauges struct {
	configMaps                          *prometheus.GaugeVec
	withoutParams, off, reached, leader prometheus.Gauge
	writeErrors                         prometheus.Counter
}

func newGauges(registry prometheus.Registerer) gauges {
	factory := promauto.With(registry)
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return gauges{
		factory.NewGaugeVec(prometheus.GaugeOpts{Name: "celgate_configmaps", Help: "Policy ConfigMaps, by what has become of their content."}, []string{"state"}),
		gauge("celgate_policies_without_params", "Policies whose params are missing or cannot be read."),
		gauge("celgate_webhooks_off", "1 while a webhook configuration is turned off."),
		gauge("celgate_webhooks_reached", "0 until kube-apiserver has been seen to call celgate."),
		gauge("celgate_leader", "1 on the replica that leads."),
		factory.NewCounter(prometheus.CounterOpts{Name: "celgate_registration_errors_total", Help: "The leader's failed rounds of writing."}),
	}
}

func (g gauges) set(counts map[store.State]int, withoutParams int, registered registration.Registered) {
	for state, count := range counts {
		g.configMaps.WithLabelValues(string(state)).Set(float64(count))
	}
	number := map[bool]float64{true: 1}
	g.withoutParams.Set(float64(withoutParams))
	g.off.Set(number[registered.Off()])
	g.reached.Set(number[registered.Reached()])
}
