package status

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"
)

const (
	// RenewEvery is how often a replica shows that it is alive. After Lifetime without that, it is taken to be gone.
	RenewEvery = 10 * time.Second
	Lifetime   = 30 * time.Second

	label = "celgate.dev/replica"

	argsAnnotation       = "celgate.dev/args"
	envAnnotation        = "celgate.dev/env"
	configHashAnnotation = "celgate.dev/config-hash"
	policyHashAnnotation = "celgate.dev/policy-hash"
	configMapsAnnotation = "celgate.dev/configmaps"
	seenAnnotation       = "celgate.dev/seen"
	problemsAnnotation   = "celgate.dev/problems"
	needsAnnotation      = "celgate.dev/needs"
	offAnnotation        = "celgate.dev/off"
	reachedAnnotation    = "celgate.dev/reached"
)

// Selector selects the replicas' Leases of the installation with that --name.
func Selector(installation string) string {
	return label + "=" + installation
}

// LeaderLease names the Lease of an installation's election.
func LeaderLease(installation string) string {
	return installation + "-leader"
}

// Lease is one replica's Lease.
type Lease struct {
	Client             coordinationclient.LeaseInterface
	Installation, Name string
	Config             Config
}

// ObjectName is the name of the Lease object.
func (l Lease) ObjectName() string {
	return l.Installation + "-replica-" + l.Name
}

// Write renews the Lease and puts a report in it.
func (l Lease) Write(ctx context.Context, report Report) error {
	lease, err := l.Client.Get(ctx, l.ObjectName(), metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.ObjectName()}}
	} else if err != nil {
		return err
	}
	lease.Labels = labels.Merge(lease.Labels, labels.Set{label: l.Installation})
	lease.Annotations = labels.Merge(lease.Annotations, report.annotations())
	if lease.Annotations[configHashAnnotation] != l.Config.Hash {
		maps.Copy(lease.Annotations, map[string]string{argsAnnotation: l.Config.Args, envAnnotation: l.Config.Env, configHashAnnotation: l.Config.Hash})
	}
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: &l.Name, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(Lifetime / time.Second)),
	}
	if missing {
		_, err = l.Client.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		_, err = l.Client.Update(ctx, lease, metav1.UpdateOptions{})
	}
	return err
}

func (r Report) annotations() labels.Set {
	return labels.Set{
		policyHashAnnotation: r.PolicyHash,
		configMapsAnnotation: toJSON(r.ConfigMaps),
		seenAnnotation:       toJSON(r.Seen),
		problemsAnnotation:   toJSON(r.Problems),
		needsAnnotation:      r.Specs,
		offAnnotation:        strconv.FormatBool(r.Off),
		reachedAnnotation:    r.ReachedAt,
	}
}

// Delete tells the others at once that the replica is gone.
func (l Lease) Delete(ctx context.Context) error {
	if err := l.Client.Delete(ctx, l.ObjectName(), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Replica is a Lease as others read it.
type Replica struct {
	Name   string
	Config Config
	Report
}

// ReadLease undoes Write.
func ReadLease(lease *coordinationv1.Lease) (Replica, error) {
	notes := lease.Annotations
	r := Replica{
		Name:   ptr.Deref(lease.Spec.HolderIdentity, lease.Name),
		Config: Config{notes[argsAnnotation], notes[envAnnotation], notes[configHashAnnotation]},
		Report: Report{
			PolicyHash: notes[policyHashAnnotation], Specs: notes[needsAnnotation],
			Off: notes[offAnnotation] == "true", ReachedAt: notes[reachedAnnotation],
		},
	}
	for key, into := range map[string]any{configMapsAnnotation: &r.ConfigMaps, seenAnnotation: &r.Seen, problemsAnnotation: &r.Problems} {
		if text, found := notes[key]; found {
			if err := json.Unmarshal([]byte(text), into); err != nil {
				return r, fmt.Errorf("reading %s of Lease %s: %w", key, lease.Name, err)
			}
		}
	}
	return r, nil
}

// renewed is when a Lease was last renewed, by kube-apiserver's clock. renewTime is by the replica's, which may be off.
func renewed(lease *coordinationv1.Lease) time.Time {
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:renewTime"`) {
			return entry.Time.Time
		}
	}
	return ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time
}
