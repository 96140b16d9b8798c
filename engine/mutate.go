package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/engine/internal/patch"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// mutator carries an object through the mutations of one request.
type mutator struct {
	*evaluation
	original, content map[string]any // Both are unstructured, and nil until a mutation needs them.
	// lacksManagedFields is set while those two are without them. They are half of an object, and mutations leave them alone.
	lacksManagedFields bool
	kind               *kinds.Kind
	applied            bool     // Some mutation succeeded, even if it changed nothing.
	record             []string // It has a line for each change.
	repeatable         map[invocationKey]bool
}

type invocation struct {
	binding *plannedBinding
	params  *param
}

// invocationKey outlasts a change of the params between the two passes.
type invocationKey struct {
	binding         *plannedBinding
	namespace, name string
}

// mutate runs Kubernetes' two passes within one call, since a webhook cannot tell a second call from a first.
func mutate(r *evaluation) error {
	m := mutator{evaluation: r}
	if err := m.pass(false); err != nil || m.denied() {
		return err
	}
	// The second pass matches every policy again, which can raise errors of its own. Only the repeatable ones mutate.
	if m.applied && (len(m.repeatable) > 0 || len(r.decision.Changes) > 0) {
		if err := m.pass(true); err != nil || m.denied() {
			return err
		}
	}
	return m.finish()
}

const maxPatch = values.MaxObjectBytes

// finish gives the decision its patch. Changes that cancel each other out make none.
func (m *mutator) finish() (err error) {
	d := m.decision
	changed := !object.Equal(m.original, m.content)
	if !m.request.PatchOnly || m.plan.isTrial {
		m.addManagedFields()
	}
	if !changed {
		d.Changes = slices.DeleteFunc(d.Changes, func(c Change) bool { return !c.Observed })
		if len(d.Changes) == 0 {
			d.Changes = nil
		}
	}
	switch {
	case m.engine.settings.Observe && !m.plan.isTrial:
		return nil
	case changed && m.request.derived:
		d.Object = m.content
		return nil
	case changed:
		d.Object = m.recorded()
	case m.dropsOnlyTheRecord():
		m.addManagedFields()
		d.Object = withRecord(m.content, m.request.oldRecord)
	default:
		return nil
	}
	d.Patch, err = json.Marshal(object.Diff(withRecord(m.original, m.request.record), d.Object))
	if m.lacksManagedFields {
		d.Object = nil
	}
	if len(d.Patch) > maxPatch {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the mutations add up to a patch of %d bytes, and the limit is %d", len(d.Patch), maxPatch))
	}
	return err
}

func (m *mutator) denied() bool { return slices.ContainsFunc(m.failures, denies) }

// pass resolves selectors and params first, so a label that one policy adds does not select another in the same pass.
func (m *mutator) pass(again bool) error {
	var invocations []invocation
	err := m.eachInvocation(func(b *plannedBinding, params *param) error {
		invocations = append(invocations, invocation{b, params})
		return nil
	})
	for i := 0; err == nil && i < len(invocations); i++ {
		err = m.invoke(invocations[i].binding, invocations[i].params, again)
	}
	if err != nil {
		return err
	}
	return m.excuseFailures()
}

func (m *mutator) invoke(b *plannedBinding, params *param, again bool) error {
	key := invocationKey{b, params.namespace, params.name}
	traced := len(m.decision.Trace)
	c, err := m.start(b, params)
	if c.problem != "" {
		m.skip(b, 0, c.problem)
	}
	if again && !m.repeatable[key] {
		m.decision.Trace = m.decision.Trace[:traced]
		return err
	}
	if !c.hold() || m.object == nil {
		return err
	}
	if excused, err := m.excusedFrom(b, func() (bool, error) { return m.changesOldObject(b, params) }); excused || err != nil {
		return err
	}
	undone := b.policy.Observe() && !m.engine.settings.Observe && !m.plan.isTrial
	if undone {
		defer m.restore(*m, m.object)
	}
	for i := range b.policy.mutations {
		if err := m.run(b, i); err != nil {
			return err
		}
	}
	if b.policy.ReinvocationPolicy == admissionregistrationv1.IfNeededReinvocationPolicy && !undone {
		if m.repeatable == nil {
			m.repeatable = map[invocationKey]bool{}
		}
		m.repeatable[key] = true
	}
	return nil
}

// changesOldObject reports whether a binding would change the old object of an update, which must then have escaped it.
func (m *mutator) changesOldObject(b *plannedBinding, params *param) (changes bool, err error) {
	err = m.asOldObject(b, params, func(c oldConditions) error {
		old := mutator{evaluation: m.evaluation}
		for i := 0; i < len(b.policy.mutations) && !changes && !c.errored; i++ {
			before, _ := old.apply(&b.policy.mutations[i]) // An error changes nothing.
			changes = before != nil
		}
		return nil
	})
	return changes, err
}

// restore undoes the mutations of a policy that only observes.
func (m *mutator) restore(before mutator, object *values.Map) {
	if before.content == nil {
		m.content = m.original
	} else {
		m.original, m.content, m.lacksManagedFields = before.original, before.content, before.lacksManagedFields
	}
	m.applied, m.record, m.object = before.applied, before.record, object
	m.frame.Forget()
}

// run applies one mutation, and notes what came of it.
func (m *mutator) run(b *plannedBinding, i int) error {
	before, err := m.apply(&b.policy.mutations[i])
	if err != nil {
		m.decision.traceFailed(&m.frame, b.policy, i, err)
	}
	var status *apierrors.StatusError
	switch {
	case m.ctx.Err() != nil:
		return m.ctx.Err()
	case err != nil && errors.As(err, &status):
		return m.refuse(b, err)
	case err != nil:
		m.skip(b, i, err.Error())
		return nil //nolint:nilerr // it is a failure now
	case before != nil:
		m.decision.Changes = append(m.decision.Changes, Change{b.PolicyName, b.Name, i, m.engine.observes(b.policy.Policy)})
		if !b.Native {
			m.recordChange(b.PolicyName, i, before, m.content)
		}
		m.decision.traceApplied(i)
	}
	m.applied = true
	return nil
}

// skip notes an error. The other mutations go on, and failurePolicy decides at the end of the pass.
func (m *mutator) skip(b *plannedBinding, index int, message string) {
	m.fail(b.policy, Failure{Binding: b.Name, Index: index, Effect: b.policy.errorEffect(), Errored: true, message: message})
}

// load makes the object unstructured and finds its kind, when they are first needed.
func (m *mutator) load() (err error) {
	if m.content != nil {
		return nil
	}
	if m.kind, err = m.engine.world.Kinds.Kind(m.ctx, m.request.Kind); err != nil {
		return apierrors.NewServiceUnavailable(fmt.Sprintf("the schema of %s could not be read: %v", m.request.Kind, err))
	}
	m.original, m.lacksManagedFields = m.object.Without("metadata", "managedFields")
	m.content = m.original
	return nil
}

// addManagedFields makes the unstructured object whole.
func (m *mutator) addManagedFields() {
	if m.lacksManagedFields {
		fields := values.Native(m.object.Map("metadata").Field("managedFields"))
		m.original, m.content = object.Set(m.original, managedFieldsPath, fields), object.Set(m.content, managedFieldsPath, fields)
		m.lacksManagedFields = false
	}
}

const managedFieldsPath = "metadata.managedFields"

// apply applies one mutation, whole or not at all. If that changes the object, it returns what the object was.
func (m *mutator) apply(mutation *plannedMutation) (before map[string]any, err error) {
	change, err := mutation.evaluate(&m.frame)
	// A built-in kind's nil lists are gone with its defaults.
	reencodes := change.jsonPatch != nil && m.kind != nil && m.kind.Custom()
	if err != nil || change.empty() && !reencodes {
		return nil, err
	}
	if err := m.load(); err != nil {
		return nil, err
	}
	if m.kind == nil && change.configuration != nil {
		m.decision.markUnknown(fmt.Sprintf("an ApplyConfiguration needs the CustomResourceDefinition of %s", m.request.Kind.GroupKind()))
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf(
			"Resource kind %s not found. There can be a delay between when CustomResourceDefinitions are created and when they are available.", m.request.Kind))
	}
	if change.mayTouchManagedFields() {
		m.addManagedFields()
	}
	if before = m.content; reencodes {
		before = patch.AsEncoded(m.content, m.original).(map[string]any)
	}
	after, err := change.applyTo(before, m.kind)
	if after == nil || err != nil || object.Same(m.content, after) {
		return nil, err
	}
	// The plan has folded these in. kube-apiserver would refuse the object later.
	if !object.Same(after["kind"], m.content["kind"]) || !object.Same(after["apiVersion"], m.content["apiVersion"]) {
		return nil, apierrors.NewInternalError(errors.New("a mutation may not change an object's apiVersion or kind"))
	}
	m.content, m.object = after, m.request.memory.document.Revise(m.object, m.content, after, object.Same).(*values.Map)
	m.frame.Forget()
	if object.Same(before, after) {
		return nil, nil
	}
	return before, nil
}
