package registration

import (
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/match"
	"github.com/celgate/celgate/server/cluster"
)

const (
	// meetsAnnotation lists the IDs of the specs that a configuration was written for.
	meetsAnnotation = "celgate.dev/meets"
	// offAnnotation, with the value "true", keeps a configuration without entries.
	offAnnotation = "celgate.dev/off"
	// namespaceAnnotation names the namespace of the installation that keeps the configuration.
	namespaceAnnotation = "celgate.dev/namespace"
	// reachedAnnotation holds the address at which kube-apiserver has been seen to reach celgate.
	reachedAnnotation = "celgate.dev/reached"
	// AKS adds a selector to each entry of a configuration that lacks this annotation.
	aksAnnotation = "admissions.enforcer/disabled"
)

var phases = []policies.Phase{policies.Validating, policies.Mutating}

func resourceOf(phase policies.Phase) schema.GroupVersionResource {
	return v1.SchemeGroupVersion.WithResource(strings.ToLower(string(phase)) + "webhookconfigurations")
}

// Watcher follows the two configurations.
type Watcher struct {
	options Options
	watches [2]*cluster.Objects[configuration]
}

// Watch runs until the context ends. It calls changed, which must not block, after each change.
func (o Options) Watch(ctx context.Context, cache *cluster.Cache, changed func()) *Watcher {
	w := &Watcher{options: o}
	for i, phase := range phases {
		w.watches[i] = cluster.Keep[configuration](ctx, cache, cluster.Scope{Resource: resourceOf(phase), Name: o.Name}, changed)
	}
	return w
}

// Watches are for reporting their state.
func (w *Watcher) Watches() []*cluster.Watch {
	return []*cluster.Watch{w.watches[0].Watch, w.watches[1].Watch}
}

// Registered gives the configurations as they are now.
func (w *Watcher) Registered() Registered {
	return Registered{&w.options, [2]*configuration{w.watches[0].One(), w.watches[1].One()}}
}

// Registered is the two configurations at one moment. Two values are equal if nothing has changed in between.
type Registered struct {
	options *Options
	configs [2]*configuration // They are in the order of phases. One that does not exist is nil.
}

func (r Registered) either(holds func(*configuration) bool) bool {
	return slices.ContainsFunc(r.configs[:], func(c *configuration) bool { return c != nil && holds(c) })
}

// Meets reports whether both configurations were written for a spec.
func (r Registered) Meets(spec Spec) bool {
	return !slices.ContainsFunc(r.configs[:], func(c *configuration) bool {
		return c == nil || !slices.Contains(strings.Fields(c.Annotations[meetsAnnotation]), spec.ID)
	})
}

// Off reports whether either configuration has been turned off.
func (r Registered) Off() bool { return r.either(isOff) }

func isOff(c *configuration) bool { return c.Annotations[offAnnotation] == "true" }

// Reached reports whether a leader has seen kube-apiserver call this address. Only such a leader writes entries that fail closed.
func (r Registered) Reached() bool {
	here := r.options.address()
	return r.either(func(c *configuration) bool {
		return c.Annotations[reachedAnnotation] == here || slices.ContainsFunc(c.Webhooks, func(w v1.MutatingWebhook) bool {
			address, _ := endpoint(w.ClientConfig)
			return address == here && *w.FailurePolicy == v1.Fail
		})
	})
}

// OtherNamespace is that of another installation whose configurations these are. It is empty when there is none.
func (r Registered) OtherNamespace() (namespace string) {
	r.either(func(c *configuration) bool {
		namespace = c.Annotations[namespaceAnnotation]
		// The check's entry names it too, and a configuration may have only that.
		if i := slices.IndexFunc(c.Webhooks, func(w v1.MutatingWebhook) bool { return w.Name == CheckWebhookName }); namespace == "" && i >= 0 {
			namespace, _ = selector{}.and(c.Webhooks[i].NamespaceSelector)[nameIn].PopAny()
		}
		if namespace == r.options.Namespace {
			namespace = ""
		}
		return namespace != ""
	})
	return namespace
}

// Coverage says which requests the stored entries send to celgate, whoever wrote them and for whatever spec.
type Coverage struct {
	options *Options
	entries map[string][]storedEntry // The key is the entry's path.
}

type storedEntry struct {
	targets             match.Set
	namespaces, objects selector
	runsOnce            bool
}

// Coverage ignores matchConditions: celgate's own only pass requests on to another entry.
func (r Registered) Coverage() Coverage {
	coverage := Coverage{r.options, map[string][]storedEntry{}}
	r.either(func(c *configuration) bool {
		for _, w := range c.Webhooks {
			e := storedEntry{match.Set{}, selector{}.and(w.NamespaceSelector), selector{}.and(w.ObjectSelector), ptr.Deref(w.ReinvocationPolicy, "") == v1.NeverReinvocationPolicy}
			for _, rule := range w.Rules {
				for _, t := range match.TargetsOf(rule) {
					e.targets[t] = true
				}
			}
			if address, path := endpoint(w.ClientConfig); address == r.options.address() {
				coverage.entries[path] = append(coverage.entries[path], e)
			}
		}
		return false
	})
	return coverage
}

// Covers reports whether all the routes' requests reach celgate. An entry may fail open though a route asks otherwise.
func (v Coverage) Covers(routes Routes) bool {
	for r, c := range routes {
		path, t := phasePaths[r.phase]+AsSentSuffix, r.received()
		if !r.convertedTo.Empty() {
			path = phasePaths[r.phase] + ConvertedSuffix
		}
		takes := func(namespaces selector) bool {
			return slices.ContainsFunc(v.entries[path], func(e storedEntry) bool {
				return e.targets.Covers(t) && namespaces.implies(e.namespaces) && c.objects.implies(e.objects) && (e.runsOnce || !c.runsOnce)
			})
		}
		ordinary, failOpen := v.options.splitNamespaces(c.namespaces)
		if !takes(ordinary) || (failOpen != nil && t.Scope == v1.NamespacedScope && !takes(failOpen)) {
			return false
		}
	}
	return true
}
