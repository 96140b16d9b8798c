package differential

import (
	"fmt"
	"testing"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

func TestValidationAgreesWithKubernetes(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(120) {
		for _, d := range checkValidation(t, seed) {
			for kind, happened := range map[string]bool{"allowed": d.Allowed, "denied": !d.Allowed, "warned": d.Warnings != nil, "audited": d.AuditAnnotations != nil} {
				if happened {
					seen[kind]++
				}
			}
		}
	}
	for _, kind := range []string{"allowed", "denied", "warned", "audited"} {
		if seen[kind] < 100 {
			t.Errorf("too few requests were %s: %v", kind, seen)
		}
	}
}

func FuzzValidation(f *testing.F) { fuzzSeeds(f, checkValidation) }

func checkValidation(t *testing.T, seed uint64) (decisions []*engine.Decision) {
	g := newGenerator(seed)
	documents := g.cluster()
	for i := range 3 {
		documents = append(documents, g.validatingPolicy().bound(policies.Validating, fmt.Sprint("p", i), "widgets")...)
	}
	p := newPair(documents)
	for range 10 {
		decisions = append(decisions, p.validate(t, fmt.Sprint("seed ", seed), g.review("widgets", g.widget)))
	}
	return decisions
}

func (g *generator) validatingPolicy() *policyDraft {
	d := g.draft("widgets")
	for range g.IntN(3) {
		d.variable(d.text(cel.Anything, "%s", pick(g, "A", "A", "L", "S", "B", "O"), 2))
	}
	for range 1 + g.IntN(3) {
		validation := object{"expression": d.text(cel.Bool, "%s", "B", 1+g.IntN(3))}
		if g.chance(50) {
			validation["messageExpression"] = d.text(cel.String, "'%%s'.format([%s])", "A", 2)
		}
		if g.chance(50) {
			validation["message"], validation["reason"] = " not so ", pick(g, "Forbidden", "Invalid", "RequestEntityTooLarge")
		}
		d.append("validations", validation)
	}
	if g.chance(25) {
		d.append("auditAnnotations", object{"key": "seen", "valueExpression": d.text(cel.StringOrNull, "string(%s)", "S", 1)})
	}
	return d
}
