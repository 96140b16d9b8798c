package lint

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"
)

// secretValue is among the reads of a value that may hold a part of a Secret's data. It is no path.
const secretValue = "(the data of a Secret)"

// quotesSecret finds a message or an audit annotation that holds a Secret's data. Both end up in logs.
func quotesSecret(g *group) (all []advice) {
	const message = "this can quote the data of a Secret, and %s; name the key, and leave its value out"
	for _, w := range g.walks {
		for i := range g.policy.Validations {
			if w.messages[i].reads.Has(secretValue) {
				all = append(all, adviceAt(place{fmt.Sprintf("spec.validations[%d].messageExpression", i), 0}, message, "a message reaches the audit log and the client's own logs"))
			}
		}
		for i, annotation := range w.annotations {
			if annotation.reads.Has(secretValue) {
				all = append(all, adviceAt(place{fmt.Sprintf("spec.auditAnnotations[%d].valueExpression", i), 0}, message, "is written to the audit log"))
			}
		}
	}
	return all
}

func (w *walker) isSecret(input string) bool {
	if kind := w.policy.ParamKind; input == "params" {
		return kind != nil && kind.APIVersion == "v1" && kind.Kind == "Secret"
	}
	return input == lookedUp("secrets") || (input == "object" || input == "oldObject") && w.body != nil && !w.body.Custom() && w.body.Kind == "Secret"
}

// secretIn gives the reads of taking a value out of a map.
func (w *walker) secretIn(of value) paths {
	for _, input := range []string{"object", "oldObject", "params", lookedUp("secrets")} {
		if _, isData := of.sources[input+".data"]; isData && w.isSecret(input) {
			return sets.New(secretValue)
		}
	}
	return nil
}

// withoutSecret is for a test or a size, which does not give away what it was computed from.
func (v value) withoutSecret() value {
	if v.reads.Has(secretValue) {
		v.reads = v.reads.Clone().Delete(secretValue)
	}
	return v
}
