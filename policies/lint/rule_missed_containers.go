package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies/kinds"
)

// containerChecks are what the validations read of an object's containers.
type containerChecks struct {
	// lists has the first read of each pod spec's `containers`, by the path of the pod spec.
	lists map[string]place
	// fields are the paths of the containers' fields that are checked.
	fields paths
	// picksOne is set when a container is picked by its name or position, so that the check is not meant for all.
	picksOne bool
}

// The fields that are worth checking on the other containers. Probes, ports and hooks are for those that serve.
var (
	ephemeralFields = []string{"args", "command", "env", "envFrom", "image", "imagePullPolicy", "securityContext", "volumeDevices", "volumeMounts"}
	initFields      = append([]string{"resources"}, ephemeralFields...)
)

// missedContainers finds a check of all containers that an init or an ephemeral container gets around, and that no other policy makes up for.
func missedContainers(g *group) (all []advice) {
	for _, w := range g.walks {
		for _, spec := range slices.Sorted(maps.Keys(w.containers.lists)) {
			var missed, fixes []string
			if g.ensemble.misses(w, spec, "initContainers", initFields) {
				missed, fixes = append(missed, "init"), append(fixes, "+ "+spec+".?initContainers.orValue([])")
			}
			// A template cannot have ephemeral containers.
			if w.kindName() == "Pod" && g.ensemble.misses(w, spec, "ephemeralContainers", ephemeralFields) {
				missed = append(missed, "ephemeral")
				fixes = append(fixes, "+ "+spec+".?ephemeralContainers.orValue([]), and match UPDATE of pods/ephemeralcontainers")
			}
			if len(missed) == 0 || w.containers.picksOne {
				continue
			}
			// The author may mean only the containers that serve.
			all = append(all, adviceAt(w.containers.lists[spec], "%s containers escape this check; add %s", strings.Join(missed, " and "), strings.Join(fixes, " ")).asInfo())
		}
	}
	return append(all, g.missedSubresource()...)
}

// missedSubresource finds a policy that checks ephemeral containers, but not the only request that can add one.
func (g *group) missedSubresource() []advice {
	checks := func(w *walk) bool {
		return w.kindName() == "Pod" && anyWithin(w.containers.fields, "object.spec.ephemeralContainers")
	}
	first := slices.IndexFunc(g.walks, checks)
	if first < 0 || slices.ContainsFunc(g.walks, func(w *walk) bool { return w.Subresource == "ephemeralcontainers" }) {
		return nil
	}
	i := max(slices.IndexFunc(g.policy.Match.ResourceRules, g.walks[first].Matches), 0)
	return []advice{adviceAt(wholeField(fmt.Sprintf("spec.matchConstraints.resourceRules[%d].resources", i)),
		"the policy checks ephemeral containers, but they are added only by an UPDATE of pods/ephemeralcontainers; match that too")}
}

func (e *ensemble) misses(w *walk, spec, list string, relevant []string) bool {
	return slices.ContainsFunc(relevant, func(name string) bool {
		if !w.containers.fields.Has(spec + ".containers[]." + name) {
			return false
		}
		path := spec + "." + list + "[]." + name
		return !w.containers.fields.Has(path) && !e.makesUp(containerField{w.body, path, spec + ".containers[]." + name})
	})
}

// containerField is a field of a kind's init or ephemeral containers, and the same field of its ordinary ones.
type containerField struct {
	body           *kinds.Kind
	path, ordinary string
}

// makesUp reports whether some policy checks the field on those containers alone. One that checks the same field of all containers is about
// something else, such as another part of securityContext. Many policies miss the same field, so the answer is kept.
func (e *ensemble) makesUp(f containerField) bool {
	closed, known := e.madeUp[f]
	if !known {
		closes := func(w *walk) bool {
			return w.body == f.body && w.containers.fields.Has(f.path) && !w.containers.fields.Has(f.ordinary)
		}
		closed = slices.ContainsFunc(e.groups, func(other *group) bool { return slices.ContainsFunc(other.walks, closes) })
		e.madeUp[f] = closed
	}
	return closed
}

func (w *walker) noteContainerRead(parent string, t kinds.Type, name string, at place) {
	if !w.enforcing || !within(parent, "object") {
		return
	}
	c := &w.containers
	if _, seen := c.lists[parent]; !seen && name == "containers" && slices.Contains(t.FieldNames(), "initContainers") {
		c.lists[parent] = at
	}
	// A loop that seeks one container, such as a required sidecar, is no check of all.
	if strings.HasSuffix(parent, "Containers[]") || strings.HasSuffix(parent, ".containers[]") && !w.seeking {
		c.fields.Insert(fieldPath(parent, name))
	}
}

// noteContainerPicked is told of a value that is indexed by, or compared with, a constant.
func (w *walker) noteContainerPicked(v value, ending string) {
	for path := range v.sources {
		w.containers.picksOne = w.containers.picksOne || w.enforcing && strings.HasSuffix(path, ending)
	}
}

func newContainerChecks() containerChecks {
	return containerChecks{lists: map[string]place{}, fields: sets.New[string]()}
}
