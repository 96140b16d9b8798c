package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/celgate/celgate/policies"
)

// configMaps mirrors the labelled ConfigMaps of celgate's namespace.
type configMaps struct {
	synced <-chan struct{}

	mutex  sync.Mutex
	byName map[string]*corev1.ConfigMap
}

func watchConfigMaps(ctx context.Context, client coreclient.ConfigMapInterface, changed func()) *configMaps {
	c := &configMaps{byName: map[string]*corev1.ConfigMap{}}
	edit := func(change func()) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		change()
		changed()
	}
	c.synced = follow(ctx, "policy configmaps", client, &follower[*corev1.ConfigMap]{
		labelSelector: policies.Label + "=true",
		put:           func(cm *corev1.ConfigMap) { edit(func() { c.byName[cm.Name] = cm }) },
		remove:        func(name cache.ObjectName) { edit(func() { delete(c.byName, name.Name) }) },
	})
	return c
}

func (c *configMaps) list() []*corev1.ConfigMap {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Collect(maps.Values(c.byName))
}

// shelf keeps the last good policies of each ConfigMap, so that a broken edit changes nothing.
type shelf struct {
	log   *zap.Logger
	byUID map[types.UID]*shelved
}

type shelved struct {
	loader          policies.Loader
	resourceVersion string
	lastGood        policies.Set
}

type phasedName struct {
	phase policies.Phase
	name  string
}

// load gives the policies of all the ConfigMaps. A name that two of them use goes to the older.
func (s *shelf) load(configMaps []*corev1.ConfigMap) policies.Set {
	slices.SortFunc(configMaps, func(a, b *corev1.ConfigMap) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var all policies.Set
	kept := map[types.UID]*shelved{}
	policyOwners, bindingOwners := map[phasedName]string{}, map[phasedName]string{}
	for _, cm := range configMaps {
		kept[cm.UID] = s.update(cm)
		for _, policy := range kept[cm.UID].lastGood.Policies {
			if s.claim(policyOwners, phasedName{policy.Phase, policy.Name}, "policy", cm.Name) {
				all.Policies = append(all.Policies, policy)
			}
		}
		for _, binding := range kept[cm.UID].lastGood.Bindings {
			if s.claim(bindingOwners, phasedName{binding.Phase, binding.Name}, "binding", cm.Name) {
				all.Bindings = append(all.Bindings, binding)
			}
		}
	}
	s.byUID = kept
	return all
}

func (s *shelf) update(cm *corev1.ConfigMap) *shelved {
	item := s.byUID[cm.UID]
	if item == nil {
		item = &shelved{}
	}
	if item.resourceVersion == cm.ResourceVersion {
		return item
	}
	item.resourceVersion = cm.ResourceVersion
	loaded := item.loader.Load(policies.ConfigMapSources(cm))
	if err := loaded.Err(); err != nil {
		s.log.Error("ConfigMap rejected; its last good version, if any, stays in effect", zap.String("configMap", cm.Name), zap.Error(err))
	} else {
		item.lastGood = loaded.Set
	}
	return item
}

// claim gives a name to a ConfigMap unless another has it.
func (s *shelf) claim(owners map[phasedName]string, name phasedName, kind, configMap string) bool {
	owner, taken := owners[name]
	if taken {
		s.log.Warn("name is taken by an older ConfigMap", zap.String(kind, name.name), zap.String("configMap", configMap), zap.String("older", owner))
		return false
	}
	owners[name] = configMap
	return true
}
