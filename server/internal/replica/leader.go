package replica

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/internal/loop"
	"github.com/celgate/celgate/server/internal/registration"
	"github.com/celgate/celgate/server/store"
)

const writeTimeout = 15 * time.Second

// leader does the writing that one replica does for all. Each job has a loop of its own, so that none waits for another.
type leader struct {
	*Replica
	writer    cluster.Clients
	registrar registration.Registrar
	// peers is timed within one term, so that an outage of kube-apiserver makes none look dead.
	peers silences
}

func (l *leader) lead(term context.Context) {
	l.gauges.leader.Set(1)
	defer l.gauges.leader.Set(0)
	l.peers = nil
	l.registrar.StartTerm()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	jobs.Go(func() {
		l.keep(term, RegistrationFailing, "the leader cannot write the webhook configurations", l.register, &l.specsChanged)
	})
	jobs.Go(func() {
		l.keep(term, LastGoodNotStored, "the leader cannot keep last good versions", l.saveCopies, &l.stateChanged, &l.copiesChanged)
	})
	if l.Secret != nil {
		jobs.Go(func() {
			l.keep(term, CertificateNotRenewed, "the leader cannot renew the certificate", l.renewCertificate, &l.specsChanged)
		})
	}
	jobs.Go(func() { l.probe(term) })
	jobs.Go(func() { l.makeEvents(term) })
	l.runTasks(term)
}

// keep repeats a job at each signal, and until it succeeds. Meanwhile its error is one of the replica's problems.
func (l *leader) keep(term context.Context, reason Reason, what string, job func(context.Context, loop.Loop) error, signals ...*loop.Signal) {
	defer l.Health.Set(reason, nil)
	rounds := loop.New(term)
	for _, signal := range signals {
		signal.Listen(term, rounds)
	}
	rounds.Run(term, func(ctx context.Context) error {
		err := job(ctx, rounds)
		if err == nil {
			l.Health.Set(reason, nil)
		}
		return err
	}, func(err error) {
		l.gauges.writeErrors.Inc()
		// A conflict only means that the object changed meanwhile.
		if !apierrors.IsConflict(err) {
			l.Health.Set(reason, fmt.Errorf("%s: %w", what, err))
		}
	})
}

// register follows each renewal of a Lease, this replica's included, so nothing stays wrong for long.
func (l *leader) register(ctx context.Context, _ loop.Loop) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return l.registrar.Register(ctx, func() ([]registration.Spec, bool, error) { return l.allSpecs(ctx) })
}

func (l *leader) saveCopies(ctx context.Context, _ loop.Loop) error {
	inEffect := l.state.Load().inEffect
	if inEffect == nil {
		return nil
	}
	return inEffect.revision.Save(ctx, l.writer.Core.ConfigMaps(l.Registration.Namespace), l.configMaps.List(), l.copies.List())
}

func (l *leader) renewCertificate(ctx context.Context, rounds loop.Loop) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	secret := *l.Secret
	secret.Client = l.writer.Core.Secrets(secret.Namespace)
	next, err := secret.Renew(ctx, func() error { return l.try(ctx, l.state.Load().specs...) })
	if err == nil {
		rounds.TriggerAt(next)
	}
	return err
}

// quietProbes is how many probes may fail before it is worth a warning. The first ones come before any entry is written.
const quietProbes = 7

// probe makes requests that kube-apiserver should pass to celgate, until it has been seen to pass any.
func (l *leader) probe(term context.Context) {
	defer l.contact.probeErr.Store(nil)
	rounds, failures := loop.New(term), 0
	l.stateChanged.Listen(term, rounds)
	rounds.Run(term, func(ctx context.Context) error {
		if l.contact.reached.Load() || l.configurations.Registered().Reached() {
			return nil
		}
		return l.dryRun(ctx)
	}, func(err error) {
		failures++
		if failures > quietProbes {
			l.contact.probeErr.Store(&err)
			l.Log.Warn("kube-apiserver has not reached celgate, so every entry fails open; check firewalls and the Service", zap.Error(err))
		}
	})
}

// dryRun submits a broken policy ConfigMap. Only celgate's check, which fails open, can refuse it in these words.
func (l *leader) dryRun(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_, err := l.writer.Core.ConfigMaps(l.Registration.Namespace).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: l.Registration.Name + "-probe", Labels: map[string]string{policies.Label: "true"}},
		Data:       map[string]string{"probe.yaml": "["},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case err == nil:
		return errors.New("a dry run was admitted unchecked")
	case !strings.Contains(err.Error(), `admission webhook "`+registration.CheckWebhookName+`" denied`):
		return fmt.Errorf("a dry run was refused before it got to celgate, so the first real call will have to tell: %w", err)
	case !l.configurations.Registered().Meets(l.state.Load().trust[0]):
		return errors.New("a dry run went to another address")
	}
	l.noteReached()
	return nil
}

// NewRecorder makes Events in a namespace, or in any if it is empty, until the context ends.
func NewRecorder(ctx context.Context, clients cluster.Clients, namespace string) record.EventRecorder {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: clients.Core.Events(namespace)})
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "celgate"})
}

func (l *leader) makeEvents(term context.Context) {
	recorder := NewRecorder(term, l.writer, l.Registration.Namespace)
	var announced announcements
	l.stateChanged.Each(term, func() {
		announced.announce(l.state.Load().statuses, func(s store.Status, p store.Problem) {
			recorder.Event(s.ConfigMap.ConfigMap, corev1.EventTypeWarning, p.Reason, p.Message)
		})
	})
}

// runTasks starts and stops the background work as celgate is turned on and off.
func (l *leader) runTasks(term context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	var stop context.CancelFunc
	l.stateChanged.Each(term, func() {
		now := l.state.Load()
		switch wanted := now.inEffect != nil && !now.report.Off; {
		case wanted && stop == nil:
			var ctx context.Context
			ctx, stop = context.WithCancel(term)
			for _, task := range l.Tasks {
				tasks.Go(func() { task(ctx, Cluster{l.writer, l.cache, l.mirror}) })
			}
		case !wanted && stop != nil:
			stop()
			tasks.Wait()
			stop = nil
		}
	})
}
