package leader

import (
	"context"
	"errors"
	"strings"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/registration"
	"github.com/celgate/celgate/server/rounds"
)

// quietProbes is how many probes may fail before it is worth a warning. The first ones come before any entry is written.
const quietProbes = 7

// probe tries until kube-apiserver has been seen to call celgate, and then calls reached.
func (l *Leader) probe(term context.Context, reached func()) {
	l.probing.Store(true)
	defer l.probing.Store(false)
	ctx, done := context.WithCancel(term)
	defer done()
	loop, failures := rounds.New(ctx), 0
	loop.Trigger()
	loop.Run(ctx, func(ctx context.Context) error {
		if !l.registrar.Reached.Load() {
			if err := l.dryRun(ctx); err != nil {
				return err
			}
			l.registrar.Reached.Store(true)
			l.Log.Info("kube-apiserver reaches celgate")
			reached()
		}
		done()
		return nil
	}, func(err error) {
		if failures++; failures > quietProbes {
			l.Log.Warn("kube-apiserver has not reached celgate, so every entry fails open; check firewalls and the Service", zap.Error(err))
		}
	})
}

// dryRun submits a broken policy ConfigMap. Only celgate's check, which fails open, can refuse it in these words.
func (l *Leader) dryRun(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_, err := l.Clients.Core.ConfigMaps(l.Options.Namespace).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{GenerateName: l.Options.Name + "-probe-", Labels: map[string]string{policies.Label: "true"}},
		Data:       map[string]string{"probe.yaml": "["},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case err == nil:
		return errors.New("a dry run was admitted unchecked")
	case strings.Contains(err.Error(), `admission webhook "`+registration.CheckWebhookName+`" denied`):
		return nil
	}
	return err
}
