package status

import (
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/server/store"
)

var serverTime = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

// leaseOf was written that long ago by the server's clock. The writer's own is a year off.
func leaseOf(report Report, age time.Duration) coordinationv1.Lease {
	return coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Annotations:   report.annotations(),
			ManagedFields: []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: serverTime.Add(-age)}, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:renewTime":{}}}`)}},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: new("a"), RenewTime: &metav1.MicroTime{Time: serverTime.AddDate(1, 0, 0)}, LeaseDurationSeconds: new(int32(10))},
	}
}

func reportOf(configMaps []*corev1.ConfigMap, edit func(i int, s *store.Status)) Report {
	var all []store.Status
	for i, cm := range configMaps {
		all = append(all, store.Status{ConfigMap: &store.ConfigMap{ConfigMap: cm, Hash: store.ContentHash(cm)}, State: store.Live})
		edit(i, &all[i])
	}
	report := Report{PolicyHash: "hash"}
	report.SetConfigMaps(all)
	return report
}

func look(t *testing.T, configMaps []*corev1.ConfigMap, lease coordinationv1.Lease) Status {
	size := 0
	for _, value := range lease.Annotations {
		size += len(value)
	}
	s, err := judge(configMaps, []coordinationv1.Lease{lease}, new(leaseOf(Report{}, 0)), serverTime)
	if err != nil || size > 2*listBytes {
		t.Fatalf("the annotations take %d bytes; %v", size, err)
	}
	return s
}

func TestAnyNumberOfConfigMapsFitsAndIsTold(t *testing.T) {
	var configMaps []*corev1.ConfigMap
	for i := range 10_000 {
		meta := metav1.ObjectMeta{Name: fmt.Sprintf("validating-team-%d-require-approved-registries", i), ResourceVersion: fmt.Sprint(i + 1)}
		configMaps = append(configMaps, &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"a": "b"}})
	}
	last, allLive := len(configMaps)-1, leaseOf(reportOf(configMaps, func(int, *store.Status) {}), 0)
	if s := look(t, configMaps, allLive); !s.Well() {
		t.Errorf("all are live, but the problems are %v", s.Problems)
	}
	if s := look(t, configMaps[:last], allLive); s.Well() {
		t.Error("a deletion that the replica has not seen goes unnoticed")
	}

	reject := func(s *store.Status) {
		s.State, s.Problems = store.Rejected, []store.Problem{{Reason: store.ReasonRejected, Message: strings.Repeat("why ", 1000)}}
	}
	s := look(t, configMaps, leaseOf(reportOf(configMaps, func(i int, s *store.Status) {
		if i == last {
			reject(s)
		}
	}), 0))
	if got := s.ConfigMaps[last]; got.State != store.Rejected || !strings.HasPrefix(got.Problems[0].Message, "why") || s.Has(store.Pending) {
		t.Errorf("the last is %v", got)
	}
	if s := look(t, configMaps, leaseOf(reportOf(configMaps, func(_ int, s *store.Status) { reject(s) }), 0)); s.Has(store.Live) {
		t.Error("a rejected ConfigMap that did not fit counts as live")
	}

	configMaps[last] = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: configMaps[last].Name, ResourceVersion: "20000"}}
	if s := look(t, configMaps, allLive); s.ConfigMaps[last].State != store.Pending || s.ConfigMaps[last-1].State != store.Live {
		t.Errorf("after an edit of the last, the last two are %v", s.ConfigMaps[last-1:])
	}
}

func TestOnlyTheServersClockCounts(t *testing.T) {
	report := reportOf(nil, nil)
	for age, want := range map[time.Duration]string{time.Second: "1 true", 20 * time.Second: "1 false", time.Minute: "0 false"} {
		if s := look(t, nil, leaseOf(report, age)); fmt.Sprint(len(s.Replicas), s.Well()) != want {
			t.Errorf("after %s there are %d replicas, with the problems %v", age, len(s.Replicas), s.Problems)
		}
	}
}
