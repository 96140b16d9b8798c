// Package lint gives advice about valid policies: what kube-apiserver accepts, but the author hardly meant.
//
// A walker follows a policy's expressions once for each kind of request that the policy matches, with the kind's
// schema in place of an object. Each rule, in a file of its own, turns what the walker noticed into advice. It is not a stable API.
package lint

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/object"
)

// Check returns advice about all that a user has, ordered by file name and line. The CRDs among loaded.Objects give it schemas.
func Check(loaded *policies.Loaded) []policies.Finding { return new(Linter).Check(loaded) }

// CheckPart is Check for one ConfigMap among many: a policy's binding, or a binding's policy, may be elsewhere.
func CheckPart(loaded *policies.Loaded, version policies.Version) []policies.Finding {
	return (&Linter{Version: version}).check(loaded, false)
}

// Linter is Check with options. Used again, it follows only the policies that have changed. It is not for concurrent use.
type Linter struct {
	// Version selects the built-in kinds.
	Version policies.Version
	// Severities replace those of some rules. A rule that is Off gives no advice.
	Severities map[string]policies.Severity

	catalog *catalog
	// definitions are the CRDs that the catalog was made from, and unreadable those of them that it lacks.
	definitions []policies.Object
	unreadable  []policies.Finding
	groups      map[*policies.Policy]*group
}

// Off is the severity of a rule that is switched off.
const Off policies.Severity = "off"

// Check returns advice about all that a user has.
func (l *Linter) Check(loaded *policies.Loaded) []policies.Finding {
	// Beside errors, the other half of a pair may be there and only be invalid.
	return l.check(loaded, loaded.Err() == nil)
}

func (l *Linter) check(loaded *policies.Loaded, complete bool) []policies.Finding {
	l.Define(loaded.Objects)
	all := &ensemble{Set: loaded.Set, objects: indexParams(loaded.Objects), complete: complete, madeUp: map[containerField]bool{}}
	known := l.groups
	l.groups = map[*policies.Policy]*group{}
	for _, g := range groupByPolicy(loaded.Set, all.objects) {
		g.catalog = l.catalog
		if earlier := known[g.policy]; earlier.isLike(g) {
			g = earlier
		} else if g.policy != nil {
			g.notes = analyze(g)
		}
		g.ensemble, all.groups, l.groups[g.policy] = all, append(all.groups, g), g
	}
	found := adviseOnExceptions(loaded.Set, complete)
	for _, g := range all.groups {
		found = append(found, g.advise()...)
	}
	return append(slices.Clone(l.unreadable), l.locate(found, loaded.Locator())...)
}

// Define takes the schemas of the CRDs among some objects, unless they are those of the last time. Check does so itself.
func (l *Linter) Define(objects []policies.Object) {
	definitions := slices.DeleteFunc(slices.Clone(objects), func(o policies.Object) bool { return object.Kind(o.Content) != kinds.CRD })
	if l.catalog != nil && l.catalog.version == l.Version && slices.EqualFunc(definitions, l.definitions, sameObject) {
		return
	}
	registry, unreadable := manifest.Kinds(definitions)
	for i := range unreadable {
		unreadable[i].Severity = policies.Warning // The CRD's kind is then unknown, which causes no advice.
	}
	l.catalog, l.definitions, l.unreadable = newCatalog(registry, l.Version), definitions, unreadable
}

func sameObject(a, b policies.Object) bool { return object.Same(a.Content, b.Content) }

// ignoreComment finds the rules that a comment of YAML or of CEL switches off. The names may be followed by a reason.
var ignoreComment = regexp.MustCompile(`(?:#|//)\s*celcheck:ignore\s+([\w-]+(?:\s*,\s*[\w-]+)*)`)

func (l *Linter) locate(all []advice, locator *policies.Locator) (findings []policies.Finding) {
	for _, a := range all {
		ignores := func(line string) bool {
			comment := ignoreComment.FindStringSubmatch(line)
			return comment != nil && slices.Contains(splitNames(comment[1]), a.rule)
		}
		severity := cmp.Or(l.Severities[a.rule], a.severity, policies.Warning)
		if severity == Off || slices.ContainsFunc(locator.Comments(a.subject, a.field, a.offset), ignores) {
			continue
		}
		finding := locator.Warning(a.subject, a.field, a.offset, a.message)
		finding.Rule, finding.Severity = a.rule, severity
		findings = append(findings, finding)
	}
	slices.SortStableFunc(findings, func(a, b policies.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return findings
}
