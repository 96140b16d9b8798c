package leader

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/replica"
)

// announcer makes an Event of each problem when it first appears.
type announcer struct {
	recorder record.EventRecorder
	known    map[announcement]bool
}

type announcement struct {
	configMap types.UID
	problem   cluster.Problem
}

func newAnnouncer(term context.Context, clients cluster.Clients, namespace string) *announcer {
	broadcaster := record.NewBroadcaster(record.WithContext(term))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: clients.Core.Events(namespace)})
	return &announcer{recorder: broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "celgate"})}
}

func (a *announcer) announce(all []cluster.PolicyMap) {
	current := map[announcement]bool{}
	for _, m := range all {
		for _, problem := range m.Problems {
			key := announcement{m.ConfigMap.UID, problem}
			current[key] = true
			if !a.known[key] {
				a.recorder.Event(m.ConfigMap, corev1.EventTypeWarning, problem.Reason, replica.Shorten(problem.Message))
			}
		}
	}
	a.known = current
}
