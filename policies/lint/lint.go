// Package lint gives advice about valid policies: what kube-apiserver accepts, but the author hardly meant.
//
// A walker follows a policy's expressions once for each kind of request that the policy matches, with the kind's
// schema in place of an object. Each rule, in a file of its own, turns what the walker noticed into advice. It is not a stable API.
package lint

import (
	"cmp"
	"slices"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
)

// Check returns warnings about all that a user has, ordered by file name and line. The CRDs among loaded.Objects give it schemas.
func Check(loaded *policies.Loaded) []policies.Finding {
	// Beside errors, the other half of a pair may be there and only be invalid.
	return check(loaded, loaded.Err() == nil)
}

// CheckPart is Check for one ConfigMap among many: a policy's binding, or a binding's policy, may be elsewhere.
func CheckPart(loaded *policies.Loaded) []policies.Finding { return check(loaded, false) }

func check(loaded *policies.Loaded, complete bool) []policies.Finding {
	registry, unreadable := manifest.Kinds(loaded.Objects)
	for i := range unreadable {
		unreadable[i].Severity = policies.Warning // The CRD's kind is then unknown, which causes no advice.
	}
	known := newCatalog(registry)
	all := adviseOnExceptions(loaded.Set, complete)
	for _, g := range groupByPolicy(loaded.Set) {
		g.catalog, g.complete = known, complete
		all = append(all, g.advise()...)
	}
	return append(unreadable, locate(all, loaded.Locator())...)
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
