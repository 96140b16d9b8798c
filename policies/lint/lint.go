// Package lint gives advice about valid policies: what kube-apiserver accepts, but the author hardly meant.
//
// A walker follows a policy's expressions once for each kind of request that the policy matches, with the kind's
// schema in place of an object. Each rule, in a file of its own, turns what the walker noticed into advice.
package lint

import (
	"cmp"
	"slices"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// Check returns warnings about all that a user has, ordered by file name and line.
// A nil registry stands for the built-in kinds and the CRDs among loaded.Objects.
func Check(loaded *policies.Loaded, registry *kinds.Registry) []policies.Finding {
	// Beside errors, the other half of a pair may be there and only be invalid.
	return check(loaded, registry, loaded.Err() == nil)
}

// CheckPart is Check for one ConfigMap among many: a policy's binding, or a binding's policy, may be elsewhere.
func CheckPart(loaded *policies.Loaded, registry *kinds.Registry) []policies.Finding {
	return check(loaded, registry, false)
}

func check(loaded *policies.Loaded, registry *kinds.Registry, complete bool) []policies.Finding {
	if registry == nil {
		registry = registryOf(loaded.Objects)
	}
	known := newCatalog(registry)
	all := adviseOnExceptions(loaded.Set, complete)
	for _, g := range groupByPolicy(loaded.Set) {
		g.catalog, g.complete = known, complete
		all = append(all, g.advise()...)
	}
	return locate(all, loaded.Locator())
}

// registryOf leaves out a CRD that cannot be read. Its kind is then unknown, which causes no advice.
func registryOf(objects []policies.Object) *kinds.Registry {
	registry := kinds.Builtin()
	for _, object := range objects {
		if object.Content["apiVersion"] == "apiextensions.k8s.io/v1" && object.Content["kind"] == "CustomResourceDefinition" {
			if extended, err := registry.With(object.Content); err == nil {
				registry = extended
			}
		}
	}
	return registry
}

func locate(all []advice, locator *policies.Locator) (findings []policies.Finding) {
	for _, a := range all {
		finding := locator.Warning(a.subject, a.field, a.offset, a.message)
		finding.Rule = a.rule
		findings = append(findings, finding)
	}
	slices.SortStableFunc(findings, func(a, b policies.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return findings
}
