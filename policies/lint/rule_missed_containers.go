package lint

import (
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

// missedContainers finds a check of all containers that an init or an ephemeral container gets around.
func missedContainers(g *group) (all []advice) {
	for _, w := range g.walks {
		for _, spec := range slices.Sorted(maps.Keys(w.containers.lists)) {
			var missed, fixes []string
			if w.containers.misses(spec, "initContainers", initFields) {
				missed, fixes = append(missed, "init"), append(fixes, "+ "+spec+".?initContainers.orValue([])")
			}
			// A template cannot have ephemeral containers.
			if w.kindName() == "Pod" && w.containers.misses(spec, "ephemeralContainers", ephemeralFields) {
				missed = append(missed, "ephemeral")
				fixes = append(fixes, "+ "+spec+".?ephemeralContainers.orValue([]), and match UPDATE of pods/ephemeralcontainers")
			}
			if len(missed) > 0 && !w.containers.picksOne {
				all = append(all, adviceAt(w.containers.lists[spec],
					"%s containers escape this check; add %s", strings.Join(missed, " and "), strings.Join(fixes, " ")))
			}
		}
	}
	return all
}

func (c containerChecks) misses(spec, list string, relevant []string) bool {
	return slices.ContainsFunc(relevant, func(name string) bool {
		return c.fields.Has(spec+".containers[]."+name) && !c.fields.Has(spec+"."+list+"[]."+name)
	})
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
