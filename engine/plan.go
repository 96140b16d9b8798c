package engine

import (
	"slices"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/runtime/schema"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies"
)

// plan is what is left of a phase's policies for one shape of request: rules are matched,
// and expressions specialised and joined into one graph. It is immutable.
type plan struct {
	isTrial  bool
	bindings []plannedBinding // They are in order of policy, then of name.
	index    labelIndex
	// misconfigured is set when the param kind of some policy is in error.
	misconfigured bool
	canFold       bool     // Some policy has one binding, to one object.
	folded        []*param // The plan holds only while none of them is replaced.
	// These give what `request` always has, for matchConditions and for the other expressions.
	conditionRequest, request func() *values.Map

	// These serve the plan that comes after a reload.
	rules   *ruleMatcher
	version cel.Version
	planner *cel.Planner
	revised int // It counts the policies that have been planned apart from the others.
}

type plannedPolicy struct {
	*policies.Policy
	joined    *policies.Joined
	matcher   matcher
	paramsErr error // It says why the policy's param kind cannot be used.
	help      string
	finder    *finder  // It is nil when the policy has no lookups.
	folded    []*param // If it has an object, the programs take `params` to be that one.

	exceptions     func() *plannedExceptions // It is nil when no exception names the policy.
	finishPlanning func()                    // It is nil when the programs are there already.

	// A program is nil when the policy has no such expression.
	conditions, templates              *cel.Program
	validations, messages, annotations *cel.Program
	mutations                          []plannedMutation
}

// plannedBinding without a Binding stands for a policy none of whose bindings can match. Its own errors still count.
type plannedBinding struct {
	*policies.Binding
	policy  *plannedPolicy
	matcher matcher
	params  paramRef
}

// newPlan takes the present params as constants if fold is set. It keeps what still holds of an earlier plan, which may be nil.
func newPlan(p *phase, shape Shape, route Route, e *Engine, fold bool, earlier *plan) *plan {
	out := &plan{isTrial: p.isTrial, rules: newRuleMatcher(shape, route, e.world.Versions), version: e.world.Version}
	out.conditionRequest, out.request = shape.requestFields(shape.RequestResource), shape.requestFields(shape.Resource)
	if shape.target(shape.RequestResource).IsExempt(p.name) {
		return out
	}
	reusable, scopes := out.succeed(earlier), newScopes(shape)
	defer out.planner.Finish()
	var fresh [][2]int // Each is the span of out.bindings for a policy that needs programs.
	for _, bound := range p.policies {
		if kept := reusable[bound.Policy]; stillHolds(kept, bound, e.world.Params) {
			out.bindings, out.folded = append(out.bindings, kept...), append(out.folded, kept[0].policy.folded...)
			continue
		}
		if bindings := out.addPolicy(bound, e, scopes); bindings > 0 {
			fresh = append(fresh, [2]int{len(out.bindings) - bindings, len(out.bindings)})
		}
	}
	if reusable != nil {
		if out.revised += len(fresh); out.revised*policiesPerRevision > len(reusable) {
			return newPlan(p, shape, route, e, fold, nil)
		}
	}
	for i := range out.bindings {
		out.index.add(&out.bindings[i].matcher, &out.bindings[i].policy.matcher)
	}
	rare := out.index.rare()
	for _, span := range fresh {
		bindings := out.bindings[span[0]:span[1]]
		if policy := bindings[0].policy; slices.Contains(rare[span[0]:span[1]], false) {
			policy.planPrograms(out.planner, out.foldParams(bindings, fold, scopes))
		} else {
			policy.planLater(out.planner, scopes)
		}
	}
	return out
}

// addPolicy returns how many of the policy's bindings can match.
func (p *plan) addPolicy(bound *policies.Joined, e *Engine, scopes scopes) int {
	matcher := p.rules.forPolicy(bound.Match)
	if matcher.never() {
		return 0
	}
	policy := &plannedPolicy{Policy: bound.Policy, joined: bound, help: bound.Help(), finder: e.finders[bound.Policy], matcher: matcher}
	if bound.Exceptions != nil {
		policy.exceptions = planExceptions(bound, p.rules, p.planner, scopes.conditions)
	}
	if policy.ParamKind != nil {
		_, policy.paramsErr = e.world.Params.Params(*policy.ParamKind, nil)
		p.misconfigured = p.misconfigured || policy.paramsErr != nil
	}
	bindings := planBindings(policy, bound.Bindings, p.rules, e.world.Params)
	p.bindings = append(p.bindings, bindings...)
	if bindings == nil && policy.paramsErr != nil {
		p.bindings = append(p.bindings, plannedBinding{policy: policy})
	}
	return len(bindings)
}

func planBindings(policy *plannedPolicy, bindings []*policies.Binding, rules *ruleMatcher, params Params) (planned []plannedBinding) {
	for _, b := range bindings {
		if m := rules.forBinding(b.Match); !m.never() {
			planned = append(planned, plannedBinding{b, policy, m, newParamRef(policy.Policy, b, params)})
		}
	}
	return planned
}

// planLater is for a policy with labels of its own, such as one team's. It has little to share with others,
// and with many such policies most are not needed before the next reload.
func (p *plannedPolicy) planLater(trunk *cel.Planner, scopes scopes) {
	p.finishPlanning = sync.OnceFunc(func() {
		branch := trunk.Branch()
		defer branch.Finish()
		p.planPrograms(branch, scopes)
	})
}

func (p *plannedPolicy) planPrograms(planner *cel.Planner, scopes scopes) {
	planWith := func(plan func(*cel.Scope, ...*cel.Expression) *cel.Program, scope cel.Scope, expressions []*cel.Expression) *cel.Program {
		if !slices.ContainsFunc(expressions, func(e *cel.Expression) bool { return e != nil }) {
			return nil
		}
		scope.Variables = p.Variables
		if p.finder != nil {
			scope.Finder = p.finder
		}
		return plan(&scope, expressions...)
	}
	p.conditions = planWith(planner.Program, scopes.conditions, each(p.Conditions, conditionExpression))
	p.templates = planWith(planner.Program, scopes.unauthorized, templateExpressions(p.Generate))
	p.validations = planWith(planner.Program, scopes.authorized, each(p.Validations, func(v policies.Validation) *cel.Expression { return v.Expression }))
	p.messages = planWith(planner.Messages, scopes.unauthorized, each(p.Validations, func(v policies.Validation) *cel.Expression { return v.MessageExpression }))
	p.annotations = planWith(planner.Program, scopes.unauthorized, each(p.AuditAnnotations, func(a policies.AuditAnnotation) *cel.Expression { return a.Value }))
	p.mutations = each(p.Mutations, func(m policies.Mutation) plannedMutation {
		return newPlannedMutation(m, planWith(planner.Program, scopes.authorized, []*cel.Expression{m.Expression}))
	})
}

func conditionExpression(c policies.Condition) *cel.Expression { return c.Expression }

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// scopes are what Kubernetes binds for matchConditions, for validations and mutations, and for messages and annotations.
type scopes struct{ conditions, authorized, unauthorized cel.Scope }

func newScopes(shape Shape) scopes {
	scope := func(request cel.Input, resource schema.GroupVersionResource, authorized bool) cel.Scope {
		s := cel.Scope{Known: shape.facts(resource), Inputs: map[string]cel.Input{
			plugincel.ObjectVarName:    objectInput,
			plugincel.OldObjectVarName: oldObjectInput,
			plugincel.RequestVarName:   request,
			plugincel.NamespaceVarName: namespaceInput,
		}}
		if authorized {
			s.Inputs[plugincel.AuthorizerVarName] = authorizerInput
			s.Inputs[plugincel.RequestResourceAuthorizerVarName] = resourceAuthorizerInput
		}
		return s
	}
	// A matchCondition sees the client's resource, and no namespace.
	conditions := scope(conditionRequestInput, shape.RequestResource, true)
	conditions.Known[plugincel.NamespaceVarName] = types.NullValue
	return scopes{conditions, scope(requestInput, shape.Resource, true), scope(requestInput, shape.Resource, false)}
}

// facts is what expressions can read that all requests of the shape agree on.
func (s Shape) facts(resource schema.GroupVersionResource) map[string]ref.Val {
	known := map[string]ref.Val{
		"request.operation":         types.String(s.Operation),
		"request.kind.group":        types.String(s.Kind.Group),
		"request.kind.version":      types.String(s.Kind.Version),
		"request.kind.kind":         types.String(s.Kind.Kind),
		"request.resource.group":    types.String(resource.Group),
		"request.resource.version":  types.String(resource.Version),
		"request.resource.resource": types.String(resource.Resource),
	}
	if !s.hasObject {
		known[plugincel.ObjectVarName] = types.NullValue
	}
	if !s.hasOldObject {
		known[plugincel.OldObjectVarName] = types.NullValue
	}
	if !s.hasNamespaceObject() {
		known[plugincel.NamespaceVarName] = types.NullValue
	}
	if s.objectKind != "" && s.objectVersion != "" {
		known["object.kind"], known["object.apiVersion"] = types.String(s.objectKind), types.String(s.objectVersion)
	}
	return known
}

// hasNamespaceLabels is false for a cluster-scoped object, unless it is a Namespace.
func (s Shape) hasNamespaceLabels() bool {
	return s.namespaced || s.RequestResource.Resource == "namespaces"
}

func (s Shape) hasNamespaceObject() bool {
	return s.namespaced && s.RequestKind != schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
}
