package lint

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/celgate/celgate/policies"
)

var (
	placeholder = regexp.MustCompile(`(\{\{|\$\{|\$\(|\{)\s*(object|oldObject|params|request|variables)\.`)
	onlyHas     = regexp.MustCompile(`^\s*has\([\w.]+\)\s*$`)
)

// unusedMessage finds a messageExpression whose value Kubernetes always passes over, and a message that is written as if it were one.
func unusedMessage(g *group) (all []advice) {
	if g.policy == nil {
		return nil
	}
	for i, v := range g.policy.Validations {
		if found := placeholder.FindStringIndex(v.Message); found != nil && v.MessageExpression == nil {
			all = append(all, adviceAt(place{fmt.Sprintf("spec.validations[%d].message", i), found[0]}, "a message is shown as it is written; put values in a messageExpression"))
		}
		for _, w := range g.walks {
			if message, used := w.messages[i]; used {
				all = append(all, judgeMessage(i, v, w.validations[i], message)...)
			}
		}
	}
	return all
}

func judgeMessage(i int, written policies.Validation, validation, message value) (all []advice) {
	const instead = "so the plain message is shown in its place"
	if strings.Contains(strings.TrimSpace(message.asTemplate()), "\n") {
		return []advice{adviceAt(place{fmt.Sprintf("spec.validations[%d].messageExpression", i), 0}, "this has a line break, %s; keep it to one line", instead)}
	}
	for _, r := range slices.SortedFunc(maps.Keys(message.risks), compareRisks) {
		if onlyHas.MatchString(written.Expression.Source) && validation.ifTrue.Has(r.path) {
			all = append(all, adviceAt(r.at, "%s is missing whenever the validation fails, %s; leave it out", r.path, instead))
		} else if r.hazard == nullInput && !validation.risks.Has(r) && strings.HasSuffix(r.at.field, "messageExpression") {
			all = append(all, adviceAt(r.at, "this fails, %s: %s", instead, r.advice))
		}
	}
	return all
}
