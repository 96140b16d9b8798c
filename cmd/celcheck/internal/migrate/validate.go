package migrate

import (
	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
)

// check is what a validate rule, or an entry of its foreach, holds an object to.
type check struct {
	Pattern    any   `json:"pattern"`
	AnyPattern []any `json:"anyPattern"`
	Deny       *struct {
		Conditions any `json:"conditions"`
	} `json:"deny"`
	ForEach []checkEach `json:"foreach"`
}

type checkEach struct {
	iteration
	check
	ElementScope *bool `json:"elementScope"`
}

// violates answers yes when an object fails a check, and no when it passes or is skipped.
func (t *translator) violates(c check) answer {
	switch {
	case c.Deny != nil:
		return t.conditions(".deny.conditions", c.Deny.Conditions)
	case c.Pattern != nil || c.AnyPattern != nil:
		return t.violatesPatterns(c)
	case c.ForEach == nil:
		t.refuse("it has no pattern, anyPattern, deny, foreach, podSecurity or cel")
	}
	passes := answer{always, never}
	for i, entry := range c.ForEach {
		leave := t.at(".foreach[%d]", i)
		list := t.elements(entry.List)
		violated := answer{
			t.anyElement(entry, list, func(a answer) expr { return a.yes }),
			not(t.anyElement(entry, list, func(a answer) expr { return not(a.no) })),
		}
		passes = passes.andThen(answer{and(list.valid, violated.no), and(list.valid, violated.yes)})
		leave()
	}
	return passes.flipped()
}

func (t *translator) anyElement(entry checkEach, list value, pick func(violated answer) expr) expr {
	if !readsIndex(entry) {
		return t.exists(list, func(element value) expr { return t.judgeElement(entry, element, value{}, pick) })
	}
	whole, index, element, release := t.indexed(list)
	defer release()
	return exists(whole, []string{index.code.text, element.code.text}, t.judgeElement(entry, element, index, pick))
}

// judgeElement skips an element that is null, or whose preconditions end in an error.
func (t *translator) judgeElement(entry checkEach, element, index value, pick func(violated answer) expr) expr {
	if element.types != anyType {
		element = t.narrow(element, notNull)
	}
	defer t.enterCheck(entry, element.bare(), index)()
	applies := and(element.present, t.conditions(".preconditions", entry.Preconditions).yes)
	violated := t.violates(entry.check)
	return pick(answer{and(applies, violated.yes), implies(applies, violated.no)})
}

func (t *translator) enterCheck(entry checkEach, element, index value) (leave func()) {
	leave = t.enter(entry.iteration, element, index)
	if element.types.has(mapType) && (entry.ElementScope == nil || *entry.ElementScope) {
		t.scope.subject = &element
	}
	return leave
}

func (t *translator) violatesPatterns(c check) answer {
	field, patterns := ".anyPattern", c.AnyPattern
	if c.Pattern != nil {
		field, patterns = ".pattern", []any{c.Pattern}
	}
	defer t.at("%s", field)()
	subject := t.resourceValue(t.scope.object)
	if t.scope.subject != nil {
		subject = *t.scope.subject
	}
	anyFails, anyPasses, maySkip := never, never, false
	valid := t.requiring(func() {
		for i, pattern := range patterns {
			leave := func() {}
			if c.Pattern == nil {
				leave = t.at("[%d]", i)
			}
			m := t.pattern(subject.bare(), t.mark(pattern))
			anyFails, anyPasses, maySkip = or(anyFails, m.no), or(anyPasses, m.yes), maySkip || !m.neverFails()
			leave()
		}
	})
	if len(patterns) > 1 {
		anyFails = and(not(anyPasses), or(truth(!maySkip), anyFails))
	}
	// A pattern is not applied to a deletion, where there is no object.
	return answerOf(valid, and(subject.present, anyFails))
}

// judge gives a rule's preconditions and its check for some operations.
func (t *translator) judge(r *rule, operations []v1.OperationType, s scope) (applies, violated answer) {
	outer := t.operations
	t.operations, t.scope = operations, s
	defer func() { t.operations = outer }()
	t.loadContext(r.Context)
	applies = t.conditions(".preconditions", r.Preconditions)
	if r.Validate == nil || r.Validate.CEL != nil || r.Validate.PodSecurity != nil {
		return applies, answer{always, never}
	}
	defer t.at(".validate")()
	return applies, t.violates(r.Validate.check)
}

var newRequest = scope{object: "object", oldObject: "oldObject"}

// dropIdleOperations keeps the operations on which a rule can do anything.
func (t *translator) dropIdleOperations(r *rule) {
	all, isActive := t.operations, map[v1.OperationType]bool{}
	for _, operation := range all {
		t.operations = []v1.OperationType{operation}
		applies, violated := t.judge(r, t.operations, newRequest)
		whole := applies.andThen(violated)
		// A rule that could refuse a deletion only by an error is not shown deletions.
		isActive[operation] = !t.selection().isFalse() && !whole.no.isTrue() && (operation != v1.Delete || !whole.yes.isFalse())
	}
	t.operations, t.variables = all, nil
	t.keepOperations(func(_ ruleResource, operation v1.OperationType) bool { return isActive[operation] })
}

// validateRule translates a rule with a pattern, a deny or a foreach.
// An error of Kyverno's becomes a failure of the validation under failurePolicy Fail, and a pass under Ignore.
func (t *translator) validateRule(c *conversion, r *rule) {
	applies, violated := t.judge(r, t.operations, newRequest)
	message := t.message(r)
	switch {
	case !applies.neverFails() && !c.ignoresErrors():
		violated = applies.andThen(violated)
	case mentions(applies.yes.text, "variables"): // A matchCondition cannot read them.
		violated = answerOf(always, t.named("applies", applies.yes)).andThen(violated)
	default:
		c.require("preconditions", applies.yes)
	}
	passes := violated.no
	if c.ignoresErrors() {
		passes = not(violated.yes)
	}
	message.Expression = format(or(passes, t.existingViolation(c, r, violated)))
	c.validating.Validations = []v1.Validation{message}
}

// existingViolation holds for an update that Kyverno lets through because the old object fails the rule too.
// Kyverno judges that object as if it were being created. celgate's annotation does the same for most rules, and is shorter.
func (t *translator) existingViolation(c *conversion, r *rule, violated answer) expr {
	if !t.allowsExisting(r) {
		return never
	}
	whole := func(operation v1.OperationType, s scope) answer {
		applies, violated := t.judge(r, []v1.OperationType{operation}, s)
		return applies.andThen(violated)
	}
	created, updated := whole(v1.Create, newRequest), whole(v1.Update, newRequest)
	if created.yes.is(updated.yes) && (updated.neverFails() || c.ignoresErrors()) && !t.Native {
		c.turnOn(policies.AllowExistingViolationsAnnotation)
		return never
	}
	if !c.denies() {
		return never
	}
	old, operations := scope{object: "oldObject"}, t.operations
	t.scope, t.operations = old, []v1.OperationType{v1.Create}
	matched := t.selection()
	t.operations = operations
	before := and(matched, whole(v1.Create, old).yes)
	if before.isFalse() {
		return never
	}
	failsNow := always
	if !violated.neverFails() && !c.ignoresErrors() {
		failsNow = or(violated.yes, violated.no)
	}
	return t.named("alreadyViolated", and(relate(atom("request.operation"), "==", quote("UPDATE")), before, failsNow))
}

// allowsExisting reports whether Kyverno would let an object that already breaks the rule be updated.
func (t *translator) allowsExisting(r *rule) bool {
	allowed := r.Validate.AllowExistingViolations
	return (allowed == nil || *allowed) && t.mayBe(v1.Update) && t.mayBe(v1.Create)
}
