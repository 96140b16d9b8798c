package simulate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// errNoPolicy says that a kind is unknown, and that the answer does not depend on what it is.
var errNoPolicy = errors.New("no policy can match this kind")

var builtIn = sync.OnceValue(kinds.Builtin().All)

// standIn gives a kind without a schema to a workload whose Pod template is all that policies can see of it.
func (s *Simulator) standIn(kind schema.GroupVersionKind) (*kinds.Kind, error) {
	err := s.unknownKind(kind)
	for _, p := range s.set.Bound(policies.Validating) {
		for _, w := range p.Workloads {
			if errors.Is(err, errNoPolicy) && w.Custom() && w.GroupKind() == kind.GroupKind() {
				return kinds.Schemaless(kind, w.Resource)
			}
		}
	}
	return nil, err
}

// unknownKind says why there is no call for a kind whose resource and schema are not known.
func (s *Simulator) unknownKind(kind schema.GroupVersionKind) error {
	if later := kinds.Builtin().Find(kind); later != nil {
		return unknownError{fmt.Errorf("Kubernetes %s does not serve kind %s of %s, which came in 1.%d", s.world.Version, kind.Kind, kind.GroupVersion(), later.Introduced())} //nolint:staticcheck // Kubernetes is a name.
	}
	mayMatch := func(p *policies.Joined) bool {
		return p.Bindings != nil && slices.ContainsFunc(p.Match.ResourceRules, func(rule v1.NamedRuleWithOperations) bool { return mayName(rule, kind) })
	}
	if slices.ContainsFunc(s.set.Policies, mayMatch) {
		return unknownError{fmt.Errorf("kind %s of %s is unknown: check the spelling, or add its CustomResourceDefinition to the policy files", kind.Kind, kind.GroupVersion())}
	}
	return errNoPolicy
}

// mayName takes any resource for a custom kind's plural, unless it is that of a built-in kind with another name.
// In a group that no CRD can add to, the kind can only be a built-in one under another spelling, group or version.
func mayName(rule v1.NamedRuleWithOperations, kind schema.GroupVersionKind) bool {
	inGroup, closed := slices.Contains(rule.APIGroups, "*") || slices.Contains(rule.APIGroups, kind.Group), kinds.IsClosedGroup(kind.Group)
	return slices.ContainsFunc(rule.Resources, func(path string) bool {
		resource, _, _ := strings.Cut(path, "/")
		i := slices.IndexFunc(builtIn(), func(k *kinds.Kind) bool { return k.Resource == resource })
		if i < 0 {
			return inGroup
		}
		return inGroup && closed || (inGroup || closed) && policies.Closest(kind.Kind, []string{builtIn()[i].Kind}) != ""
	})
}
