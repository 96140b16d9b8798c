package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/engine/patch"
	"github.com/celgate/celgate/policies/kinds"
)

// mutator carries an object through the mutations of one request.
type mutator struct {
	*evaluation
	original, content map[string]any // unstructured; nil until a mutation needs them
	kind              *kinds.Kind
	applied           bool // some mutation succeeded, even if it changed nothing
	repeatable        map[invocationKey]bool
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
func (r *evaluation) mutate() error {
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
	operations := patch.Diff(m.original, m.content)
	if len(operations) == 0 {
		r.decision.Changes = nil
		return nil
	}
	var err error
	r.decision.Object = m.content
	r.decision.Patch, err = json.Marshal(operations)
	return err
}

func (m *mutator) denied() bool {
	return slices.ContainsFunc(m.failures, func(f Failure) bool { return f.Deny })
}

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
	return err
}

func (m *mutator) invoke(b *plannedBinding, params *param, again bool) error {
	m.frame.SetParams(params.value())
	hold, problem, err := m.conditionsHold(b.policy)
	if problem != "" {
		m.skip(b, 0, problem)
	}
	key := invocationKey{b, params.namespace, params.name}
	if !hold || m.object == nil || (again && !m.repeatable[key]) {
		return err
	}
	for i := range b.policy.mutations {
		changed, err := m.apply(&b.policy.mutations[i])
		var status *apierrors.StatusError
		switch {
		case m.ctx.Err() != nil:
			return m.ctx.Err()
		case err != nil && errors.As(err, &status):
			return err
		case err != nil:
			m.skip(b, i, err.Error())
		case changed:
			m.decision.Changes = append(m.decision.Changes, Change{b.PolicyName, b.Name, i})
		}
		m.applied = m.applied || err == nil
	}
	if b.policy.ReinvocationPolicy == admissionregistrationv1.IfNeededReinvocationPolicy {
		if m.repeatable == nil {
			m.repeatable = map[invocationKey]bool{}
		}
		m.repeatable[key] = true
	}
	return nil
}

// skip notes an error. The other mutations go on, and failurePolicy decides at the end of the pass.
func (m *mutator) skip(b *plannedBinding, index int, message string) {
	f := Failure{Policy: b.PolicyName, Binding: b.Name, Index: index, Message: message, Errored: true, Deny: b.policy.failsClosed(), reason: metav1.StatusReasonInvalid}
	m.fail(f)
}

// apply applies one mutation, whole or not at all.
func (m *mutator) apply(mutation *plannedMutation) (changed bool, err error) {
	change, err := mutation.evaluate(&m.frame)
	if err != nil || change.empty() {
		return false, err
	}
	if m.content == nil {
		if m.kind, err = m.world.Kinds.Kind(m.ctx, m.request.Kind); err != nil {
			return false, apierrors.NewServiceUnavailable(fmt.Sprintf("the schema of %s could not be read: %v", m.request.Kind, err))
		}
		m.original = m.object.Value().(map[string]any)
		m.content = m.original
	}
	if m.kind == nil && change.configuration != nil {
		m.lacks(fmt.Sprintf("an ApplyConfiguration needs the CustomResourceDefinition of %s", m.request.Kind.GroupKind()))
		return false, apierrors.NewServiceUnavailable(fmt.Sprintf(
			"Resource kind %s not found. There can be a delay between when CustomResourceDefinitions are created and when they are available.", m.request.Kind))
	}
	after, err := change.applyTo(m.content, m.kind)
	if err != nil || kinds.Same(m.content, after) {
		return false, err
	}
	// The plan has folded these in. kube-apiserver would refuse the object later.
	if !kinds.Same(after["kind"], m.content["kind"]) || !kinds.Same(after["apiVersion"], m.content["apiVersion"]) {
		return false, apierrors.NewInternalError(errors.New("a mutation may not change an object's apiVersion or kind"))
	}
	m.content, m.object = after, m.request.memory.document.Value(after).(*values.Map)
	m.frame.Forget()
	return true, nil
}
