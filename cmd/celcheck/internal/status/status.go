// Package status tells what the replicas in a cluster are running.
package status

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/replica"
)

// Status is one look at an installation.
type Status struct {
	// Replicas leaves out those whose Leases have run out.
	Replicas   []replica.Replica
	Leader     string
	ConfigMaps []ConfigMap
	// Expiring has a line for each exception that has ended, or will within expiryNotice.
	Expiring []string
}

// expiryNotice is as long as that of the alert.
const expiryNotice = 7 * 24 * time.Hour

// ConfigMap is the least that any replica has made of a policy ConfigMap's present content.
type ConfigMap struct {
	Name  string
	State cluster.State
	Notes []string
}

// Read looks at the installation with that --name.
func Read(ctx context.Context, clients cluster.Clients, namespace, name string) (Status, error) {
	configMaps, err := clients.Core.ConfigMaps(namespace).List(ctx, metav1.ListOptions{LabelSelector: policies.Label + "=true"})
	if err != nil {
		return Status{}, fmt.Errorf("reading the policy ConfigMaps: %w", err)
	}
	client := clients.Coordination.Leases(namespace)
	leases, err := client.List(ctx, metav1.ListOptions{LabelSelector: replica.Selector(name)})
	if err != nil {
		return Status{}, fmt.Errorf("reading the replicas' Leases: %w", err)
	}
	var s Status
	if election, err := client.Get(ctx, replica.LeaderLease(name), metav1.GetOptions{}); err == nil {
		s.Leader = ptr.Deref(election.Spec.HolderIdentity, "")
	} else if !apierrors.IsNotFound(err) {
		return Status{}, fmt.Errorf("reading the leader's Lease: %w", err)
	}
	for i := range leases.Items {
		r, err := replica.Read(&leases.Items[i])
		if err != nil {
			return Status{}, err
		}
		if time.Since(r.Renewed) < replica.Lifetime {
			s.Replicas = append(s.Replicas, r)
		}
	}
	s.ConfigMaps, s.Expiring = judgeAll(configMaps.Items, s.Replicas), expiring(configMaps.Items, time.Now())
	return s, nil
}

func expiring(configMaps []corev1.ConfigMap, now time.Time) (lines []string) {
	for i := range configMaps {
		// Most ConfigMaps hold no exception, and need not be compiled.
		sources := slices.DeleteFunc(policies.ConfigMapSources(&configMaps[i]), func(s policies.Source) bool { return !bytes.Contains(s.Data, []byte("expires")) })
		for _, e := range (&policies.Loader{Stored: true}).Load(sources).Exceptions {
			verb := "expires"
			if e.Expired(now) {
				verb = "expired"
			}
			if e.Expired(now.Add(expiryNotice)) {
				lines = append(lines, fmt.Sprintf("The exception %s, in %s, %s at %s.", e.Name, configMaps[i].Name, verb, e.Expires.UTC().Format(time.RFC3339)))
			}
		}
	}
	return lines
}

func judgeAll(configMaps []corev1.ConfigMap, replicas []replica.Replica) (all []ConfigMap) {
	deleted := map[string]bool{}
	for _, r := range replicas {
		for name := range r.ConfigMaps {
			deleted[name] = true
		}
	}
	for i := range configMaps {
		all = append(all, judge(&configMaps[i], replicas))
		delete(deleted, configMaps[i].Name)
	}
	for _, name := range slices.Sorted(maps.Keys(deleted)) {
		all = append(all, ConfigMap{name, cluster.StatePending, []string{"it is gone, but not every replica has seen that"}})
	}
	return all
}

func judge(cm *corev1.ConfigMap, replicas []replica.Replica) ConfigMap {
	judged, hash := ConfigMap{Name: cm.Name, State: cluster.StatePending}, cluster.ContentHash(cm)
	live := 0
	for _, r := range replicas {
		theirs := r.ConfigMaps[cm.Name]
		if !theirs.IsAbout(hash) {
			continue
		}
		switch theirs.State {
		case cluster.StateLive:
			live++
		case cluster.StateRejected:
			judged.State = cluster.StateRejected
		}
		for _, problem := range theirs.Problems {
			if !slices.Contains(judged.Notes, problem.Message) {
				judged.Notes = append(judged.Notes, problem.Message)
			}
		}
	}
	if live > 0 && live == len(replicas) {
		judged.State = cluster.StateLive
	}
	return judged
}

// Agree reports whether there are replicas, and all are ready with the same policies.
func (s Status) Agree() bool {
	return len(s.Replicas) > 0 && !slices.ContainsFunc(s.Replicas, func(r replica.Replica) bool {
		return r.PolicyHash == "" || r.PolicyHash != s.Replicas[0].PolicyHash
	})
}

// Off reports whether celgate has been turned off.
func (s Status) Off() bool {
	return slices.ContainsFunc(s.Replicas, func(r replica.Replica) bool { return r.Off })
}

// Has reports whether any ConfigMap is in a state.
func (s Status) Has(state cluster.State) bool {
	return slices.ContainsFunc(s.ConfigMaps, func(cm ConfigMap) bool { return cm.State == state })
}

// Live reports whether the applied policies are enforced everywhere.
func (s Status) Live() bool {
	return s.Agree() && !s.Off() && !s.Has(cluster.StatePending) && !s.Has(cluster.StateRejected)
}
