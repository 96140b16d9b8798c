package policytest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// Coverage counts the validations that were seen both passing and failing, and the mutations that changed an object.
type Coverage struct {
	Covered int   `json:"covered"`
	Total   int   `json:"total"`
	Gaps    []Gap `json:"gaps"`
}

// Gap is a validation or a mutation that is not covered.
type Gap struct {
	policies.Position
	Policy  string `json:"policy"`
	Field   string `json:"field"`
	Problem string `json:"problem"`
}

// coverage is what the cases so far have seen of each policy, in the order in which the policies were found.
type coverage struct {
	policies []*policyCoverage
	byPlace  map[policyKey]*policyCoverage
}

type policyKey struct {
	file, name string
	phase      policies.Phase
}

type policyCoverage struct {
	policy *policies.Policy
	// parts are its validations, its mutations or its generated objects.
	parts []part
}

type part struct {
	Gap
	passed, failed, applied bool
}

// include returns the records of some policies. Tests that load the same file share them.
func (c *coverage) include(loaded *policies.Loaded) (records []*policyCoverage) {
	if c.byPlace == nil {
		c.byPlace = map[policyKey]*policyCoverage{}
	}
	locator := loaded.Locator()
	for _, p := range loaded.Policies {
		place := policyKey{file: locator.Position(p, "").File, phase: p.Phase, name: p.Name}
		if absolute, err := filepath.Abs(place.file); err == nil {
			place.file = absolute
		}
		if c.byPlace[place] == nil {
			c.byPlace[place] = newPolicyCoverage(p.Policy, locator)
			c.policies = append(c.policies, c.byPlace[place])
		}
		records = append(records, c.byPlace[place])
	}
	return records
}

func newPolicyCoverage(p *policies.Policy, locator *policies.Locator) *policyCoverage {
	record := &policyCoverage{policy: p}
	add := func(list string, length int) {
		for i := range length {
			field := fmt.Sprintf("spec.%s[%d]", list, i)
			record.parts = append(record.parts, part{Gap: Gap{Position: locator.Position(p, field), Policy: p.Name, Field: field}})
		}
	}
	add("validations", len(p.Validations))
	add("mutations", len(p.Mutations))
	add("generate", len(p.Generate))
	return record
}

func (c *policyCoverage) record(result *simulate.Result) {
	for _, step := range result.Steps(c.policy) {
		for i, check := range step.Validations {
			c.parts[i].passed = c.parts[i].passed || check.Passed
			c.parts[i].failed = c.parts[i].failed || !check.Passed && !check.Errored
		}
		for _, i := range step.Applied {
			c.parts[i].applied = true
		}
	}
}

func (c *coverage) report() *Coverage {
	report := &Coverage{}
	for _, record := range c.policies {
		for _, p := range record.parts {
			report.Total++
			p.Problem = p.lacks(record.policy.Phase)
			if p.Problem == "" {
				report.Covered++
			} else {
				report.Gaps = append(report.Gaps, p.Gap)
			}
		}
	}
	slices.SortStableFunc(report.Gaps, func(a, b Gap) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return report
}

func (p part) lacks(phase policies.Phase) string {
	switch {
	case p.applied || p.passed && p.failed:
		return ""
	case phase == policies.Mutating:
		return "never changed an object"
	case phase == policies.Generating:
		return "never made an object"
	case p.passed:
		return "never failed"
	case p.failed:
		return "never passed"
	}
	return "never passed or failed"
}
