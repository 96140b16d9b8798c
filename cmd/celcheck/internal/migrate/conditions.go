package migrate

import (
	"strings"

	"github.com/celgate/celgate/policies/object"
)

// condition is one of a rule's preconditions, or of the conditions of a deny.
type condition struct {
	Key      any    `json:"key"`
	Operator string `json:"operator"`
	Value    any    `json:"value"`
	Message  string `json:"message"`
}

// answer is the result of something that can fail. Neither condition holds when Kyverno ends in an error.
type answer struct{ yes, no expr }

func answerOf(valid, holds expr) answer { return answer{and(valid, holds), and(valid, not(holds))} }

func (a answer) flipped() answer { return answer{a.no, a.yes} }

// andThen evaluates another answer only after a yes, so that its errors count only then.
func (a answer) andThen(next answer) answer {
	return answer{and(a.yes, next.yes), or(a.no, and(a.yes, next.no))}
}

func (a answer) neverFails() bool { return a.no.is(not(a.yes)) || or(a.yes, a.no).isTrue() }

// conditionGroups is a list of conditions that must all hold, or else has any and all.
type conditionGroups struct {
	Any []condition `json:"any"`
	All []condition `json:"all"`
}

func (t *translator) readConditions(written any) (groups conditionGroups, allPlace string) {
	into, allPlace := any(&groups), ".all"
	if _, isList := written.([]any); isList {
		into, allPlace = &groups.All, ""
	}
	if err := object.DecodeStrictly(written, into); err != nil {
		t.refuse("%v", err)
	}
	return groups, allPlace
}

// conditions translates those at a field. With none, the answer is yes.
func (t *translator) conditions(field string, written any) answer {
	defer t.at("%s", field)()
	groups, allPlace := t.readConditions(written)
	noneHolds := answer{always, never}
	for i, c := range groups.Any {
		noneHolds = noneHolds.andThen(t.condition(".any", i, c).flipped())
	}
	result := answer{always, never}
	if groups.Any != nil {
		result = noneHolds.flipped()
	}
	all := answer{always, never}
	for i, c := range groups.All {
		all = all.andThen(t.condition(allPlace, i, c))
	}
	// Kyverno evaluates both groups, whatever the first gives.
	return answer{and(result.yes, all.yes), or(and(result.no, or(all.yes, all.no)), and(result.yes, all.no))}
}

func (t *translator) condition(group string, index int, c condition) answer {
	defer t.at("%s[%d]", group, index)()
	var key, wanted value
	valid := t.requiring(func() {
		leave := t.at(".key")
		key = t.substitute(c.Key)
		leave()
		defer t.at(".value")()
		wanted = t.substitute(c.Value)
	})
	operator, known := conditionOperators[strings.ToLower(c.Operator)]
	if !known {
		t.refuse("Kyverno has no operator %q", c.Operator)
		return answer{}
	}
	return answerOf(valid, t.test(key, func(key value) expr {
		return t.test(wanted, func(wanted value) expr {
			// Every operator, the negative ones too, is false for a key that is null.
			if key.types == nullType {
				return never
			}
			return operator(t, key, wanted)
		})
	}))
}
