package status

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/store"
)

const (
	// expiryNotice is as long as that of the alert.
	expiryNotice = 7 * 24 * time.Hour
	// overdue is how long a replica may go without renewing its Lease before that is a problem.
	overdue = RenewEvery + 5*time.Second
)

// Status is one look at an installation. All times in it are by kube-apiserver's clock.
type Status struct {
	// Replicas leaves out those whose Leases have run out.
	Replicas []Replica
	// Leader is empty when nobody leads.
	Leader     string
	ConfigMaps []Summary
	// Problems keep the installation from being well, whatever the state of the ConfigMaps.
	Problems []string
	// Expiring has a line for each exception that has ended, or will within expiryNotice.
	Expiring []string
}

// Summary is the least that any replica has made of a policy ConfigMap's present content.
type Summary struct {
	Name     string
	State    store.State
	Problems []store.Problem
}

// Read looks at the installation with that --name.
func Read(ctx context.Context, clients cluster.Clients, namespace, name string) (Status, error) {
	scope, _ := store.Scopes(namespace)
	configMaps, err := store.List(ctx, clients, scope)
	if err != nil {
		return Status{}, err
	}
	client := clients.Coordination.Leases(namespace)
	leases, err := client.List(ctx, metav1.ListOptions{LabelSelector: Selector(name)})
	if err != nil {
		return Status{}, fmt.Errorf("reading the replicas' Leases: %w", err)
	}
	election, err := client.Get(ctx, LeaderLease(name), metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return Status{}, fmt.Errorf("reading the leader's Lease: %w", err)
	}
	now, err := clients.ServerTime()
	if err != nil {
		return Status{}, fmt.Errorf("reading the time from kube-apiserver's answer: %w", err)
	}
	return judge(configMaps, leases.Items, election, now)
}

func judge(configMaps []*corev1.ConfigMap, leases []coordinationv1.Lease, election *coordinationv1.Lease, now time.Time) (s Status, err error) {
	for i := range leases {
		r, err := ReadLease(&leases[i])
		if err != nil {
			return s, err
		}
		silence := now.Sub(renewed(&leases[i]))
		if silence >= Lifetime {
			continue
		}
		s.Replicas = append(s.Replicas, r)
		if silence > overdue {
			s.Problems = append(s.Problems, fmt.Sprintf("%s: it has not renewed its Lease for %s, so it has stopped or cannot reach kube-apiserver", r.Name, silence))
		}
		for _, problem := range r.Problems {
			s.Problems = append(s.Problems, r.Name+": "+problem.Message)
		}
	}
	term := time.Duration(ptr.Deref(election.Spec.LeaseDurationSeconds, 0)) * time.Second
	if now.Sub(renewed(election)) <= term {
		s.Leader = ptr.Deref(election.Spec.HolderIdentity, "")
	}
	if s.Leader == "" && len(s.Replicas) > 0 {
		s.Problems = append(s.Problems, "no replica leads, so the webhook configurations are not kept up to date")
	}
	s.summarize(configMaps)
	s.Expiring = expiring(configMaps, now)
	return s, nil
}

func (s *Status) summarize(configMaps []*corev1.ConfigMap) {
	hashes, gone := make([]string, len(configMaps)), map[string]bool{}
	for i, cm := range configMaps {
		hashes[i] = store.ContentHash(cm)
	}
	whole := digest(hashes)
	for _, r := range s.Replicas {
		for name := range r.ConfigMaps {
			gone[name] = true
		}
	}
	for i, cm := range configMaps {
		s.ConfigMaps = append(s.ConfigMaps, s.summaryOf(cm, hashes[i], whole))
		delete(gone, cm.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		s.ConfigMaps = append(s.ConfigMaps, Summary{name, store.Pending, []store.Problem{{Message: "it is gone, but not every replica has seen that"}}})
	}
	for _, r := range s.Replicas {
		if r.Seen.Digest != "" && r.Seen.Digest != whole && !s.Has(store.Pending) {
			s.Problems = append(s.Problems, r.Name+": it has not seen that a ConfigMap is gone")
		}
	}
}

func (s *Status) summaryOf(cm *corev1.ConfigMap, hash, whole string) Summary {
	summary, live := Summary{Name: cm.Name, State: store.Pending}, 0
	for _, r := range s.Replicas {
		theirs, seen := r.About(cm, hash, r.Seen.Digest == whole)
		if !seen {
			continue
		}
		switch theirs.State {
		case store.Live:
			live++
		case store.Rejected:
			summary.State = store.Rejected
		}
		for _, problem := range theirs.Problems {
			if !slices.Contains(summary.Problems, problem) {
				summary.Problems = append(summary.Problems, problem)
			}
		}
	}
	if live > 0 && live == len(s.Replicas) {
		summary.State = store.Live
	}
	return summary
}

func expiring(configMaps []*corev1.ConfigMap, now time.Time) (lines []string) {
	for _, cm := range configMaps {
		// Most ConfigMaps hold no exception, and need not be compiled.
		sources := slices.DeleteFunc(policies.ConfigMapSources(cm), func(s policies.Source) bool { return !bytes.Contains(s.Data, []byte("expires")) })
		for _, e := range (&policies.Loader{Stored: true}).Load(sources).Exceptions {
			verb := "expires"
			if e.Expired(now) {
				verb = "expired"
			}
			if e.Expired(now.Add(expiryNotice)) {
				lines = append(lines, fmt.Sprintf("The exception %s, in %s, %s at %s.", e.Name, cm.Name, verb, e.Expires.UTC().Format(time.RFC3339)))
			}
		}
	}
	return lines
}

// Agree reports whether there are replicas, and all are ready with the same policies.
func (s Status) Agree() bool {
	return len(s.Replicas) > 0 && !slices.ContainsFunc(s.Replicas, func(r Replica) bool {
		return r.PolicyHash == "" || r.PolicyHash != s.Replicas[0].PolicyHash
	})
}

// Off reports whether celgate has been turned off.
func (s Status) Off() bool {
	return slices.ContainsFunc(s.Replicas, func(r Replica) bool { return r.Off })
}

// Has reports whether any ConfigMap is in a state.
func (s Status) Has(state store.State) bool {
	return slices.ContainsFunc(s.ConfigMaps, func(cm Summary) bool { return cm.State == state })
}

// LacksParams reports whether any policy does.
func (s Status) LacksParams() bool {
	return slices.ContainsFunc(s.ConfigMaps, func(cm Summary) bool { return slices.ContainsFunc(cm.Problems, store.Problem.LacksParams) })
}

// Well reports whether the applied policies are enforced everywhere, and will go on being so.
func (s Status) Well() bool {
	return s.Agree() && !s.Off() && !s.Has(store.Pending) && !s.Has(store.Rejected) && !s.LacksParams() && len(s.Problems) == 0
}
