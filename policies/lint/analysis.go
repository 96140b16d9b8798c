package lint

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/cel"
)

// notes are what the walks through one policy noticed.
type notes struct {
	unknownFields, unknownValues, mismatches, plainReceivers tentativeAdvice
	// These are wrong whatever the kind, or wrong if they are for any one.
	invalidLiterals, constantTests, invalidPatches, unmergeable, unknownLookups []advice
	namespaceInConditions                                                       []place
	// costs are the highest of each expression on an ordinary object.
	costs map[string]float64
	walks []*walk
	// sources are the texts of the expressions that were followed.
	sources []string
	// failure says why the policy could not be followed. The other notes are then empty.
	failure string
}

// walk is what the policy does with one kind of request.
type walk struct {
	request
	// risks are those that nothing guards.
	risks       []risk
	conditions  value
	validations []value
	// messages are by the index of their validation, and annotations in order.
	messages    map[int]value
	annotations []value
	containers  containerChecks
	changes     []change
	// tested are the paths that decide which changes a mutation makes.
	tested paths
	// patched are the paths that JSON patches have added, replaced or tested.
	patched paths
}

// tentativeAdvice holds advice about places that are right if they are right for any one kind.
// An empty message marks a place that has been found right.
type tentativeAdvice map[place]string

func (s tentativeAdvice) propose(at place, message string) {
	if _, judged := s[at]; !judged {
		s[at] = message
	}
}

func (s tentativeAdvice) clear(at place) { s[at] = "" }

func (s tentativeAdvice) advice() (all []advice) {
	for _, at := range slices.SortedFunc(maps.Keys(s), place.compare) {
		if s[at] != "" {
			all = append(all, advice{place: at, message: s[at]})
		}
	}
	return all
}

// analysis is what all walks through one policy share.
type analysis struct {
	*group
	parsed map[string]*expression
	steps  int
	// paramPaths are all the paths that some of the group's params have.
	paramPaths paths
}

func analyze(g *group) (result notes) {
	// Advice is never worth a crash of the webhook. This is also how a walk ends that has used up its steps.
	defer func() {
		if r := recover(); r != nil {
			result = notes{failure: fmt.Sprint(r)}
		}
	}()
	s := newAnalysis(g)
	for _, r := range g.requests() {
		w := s.newWalker(r)
		w.walkPolicy()
		g.walks = append(g.walks, w.walk)
	}
	return g.notes
}

func newAnalysis(g *group) *analysis {
	g.notes = notes{
		unknownFields: tentativeAdvice{}, unknownValues: tentativeAdvice{}, mismatches: tentativeAdvice{}, plainReceivers: tentativeAdvice{},
		costs: map[string]float64{},
	}
	return &analysis{group: g, parsed: map[string]*expression{}, paramPaths: pathsOf(g.params)}
}

func (s *analysis) newWalker(r request) *walker {
	w := &walker{analysis: s, walk: &walk{request: r, containers: newContainerChecks(), messages: map[int]value{}}, variables: map[int]value{}}
	w.inputs = w.bindInputs()
	return w
}

func (w *walker) walkPolicy() {
	w.inCondition, w.conditions = true, boolean(true)
	for i, condition := range w.policy.Conditions {
		// As with &&, a false condition hides the errors of all the others.
		w.conditions = both(w.conditions, w.walkField("spec.matchConditions[%d].expression", i, condition.Expression))
	}
	w.inCondition = false
	present := w.selectedLabels()
	w.keepRisks(w.conditions.guardedBy(present))
	if w.conditions.is(false) {
		return
	}
	present = union(present, w.conditions.ifTrue)
	for i, mutation := range w.policy.Mutations {
		field := "spec.mutations[%d].applyConfiguration.expression"
		if mutation.PatchType == "JSONPatch" {
			field = "spec.mutations[%d].jsonPatch.expression"
		}
		w.keepRisks(w.walkField(field, i, mutation.Expression).guardedBy(present))
		present = union(present, w.changedPaths())
	}
	w.walkValidations(present)
	w.walkTemplates(present)
}

func (w *walker) walkValidations(present paths) {
	required := present
	for i, validation := range w.policy.Validations {
		w.enforcing = true
		result := w.walkField("spec.validations[%d].expression", i, validation.Expression)
		w.enforcing = false
		w.validations = append(w.validations, result)
		w.keepRisks(result.guardedBy(required))
		// An object that lacks what an earlier validation demands is refused in that one's words.
		required = union(required, result.ifTrue)
	}
	for i, annotation := range w.policy.AuditAnnotations {
		w.annotations = append(w.annotations, w.walkField("spec.auditAnnotations[%d].valueExpression", i, annotation.Value))
		w.keepRisks(w.annotations[i].guardedBy(present))
	}
	// A message that fails is only replaced by the plain one, so its risks are not kept.
	for i, validation := range w.policy.Validations {
		if validation.MessageExpression != nil && !w.validations[i].is(true) {
			w.messages[i] = w.walkField("spec.validations[%d].messageExpression", i, validation.MessageExpression)
		}
	}
}

// walkField follows one of the policy's expressions, with no loop variable in scope.
func (w *walker) walkField(format string, index int, compiled *cel.Expression) value {
	field := fmt.Sprintf(format, index)
	if w.parsed[field] == nil {
		w.parsed[field], w.sources = parse(field, compiled.Source), append(w.sources, compiled.Source)
	}
	outer := w.scope
	w.scope = scope{expression: w.parsed[field]}
	result := w.eval(w.tree.Expr())
	w.scope = outer
	w.costs[field] = max(w.costs[field], result.cost)
	return result
}

func (w *walker) keepRisks(e effects) {
	w.risks = append(w.risks, slices.SortedFunc(maps.Keys(e.risks), compareRisks)...)
}

// selectedLabels are the labels that the selectors of the policy, or of some binding, demand.
func (w *walker) selectedLabels() paths {
	present := sets.New[string]()
	add := func(input string, selector *metav1.LabelSelector) {
		keys := slices.Collect(maps.Keys(selector.MatchLabels))
		for _, requirement := range selector.MatchExpressions {
			if requirement.Operator == metav1.LabelSelectorOpIn || requirement.Operator == metav1.LabelSelectorOpExists {
				keys = append(keys, requirement.Key)
			}
		}
		for _, key := range keys {
			present.Insert(input+".metadata.labels", fieldPath(input+".metadata.labels", key))
		}
	}
	for _, m := range w.allMatches() {
		add("object", m.ObjectSelector)
		add("oldObject", m.ObjectSelector)
		add("namespaceObject", m.NamespaceSelector)
	}
	return present
}
