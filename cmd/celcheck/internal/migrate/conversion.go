package migrate

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/policies/object"
)

// conversion is one rule, policy or exception on its way over.
type conversion struct {
	source *source
	// rule is empty for a source that has none. autogen is the prefix of Kyverno's name for a copy of it for workloads.
	rule, autogen string
	name          string

	// At most one of these is set. What the first three have in common is kept below until the policy is written.
	validating *v1.ValidatingAdmissionPolicySpec
	mutating   *v1.MutatingAdmissionPolicySpec
	generating []generated
	exception  *exceptionSpec

	constraints   *v1.MatchResources
	conditions    []v1.MatchCondition
	variables     []v1.Variable
	failurePolicy *v1.FailurePolicyType
	paramKind     *v1.ParamKind
	bindings      []binding
	// annotations are those of celgate's that are turned on.
	annotations []string
	// excuses are the conditions under which exceptions apply to it.
	excuses map[*exception]string

	differences []string
	// notes are about what carries over exactly, but may surprise.
	notes []string
	// text is the result, unless err is set.
	text string
	err  error
}

// conversion runs a function that fills one in.
func (in *installation) conversion(s *source, rule string, convert func(*conversion) error) *conversion {
	c := &conversion{source: s, rule: rule, excuses: map[*exception]string{}}
	c.name = slug(validation.DNS1123SubdomainMaxLength-len(clusterScopedSuffix), s.namespace(), s.GetName(), rule)
	if c.err = convert(c); c.err == nil {
		in.selectAsWebhook(c)
		c.err = c.placeConditions()
	}
	if c.err == nil && s.namespace() != "" {
		if s.GetNamespace() == "" {
			c.notes = append(c.notes, "it names no namespace, so it is bound to the namespace default")
		}
		c.confine(s.namespace())
	}
	return c
}

func (c *conversion) path() string {
	if c.exception != nil {
		return c.name + ".exception.yaml"
	}
	return c.name + ".yaml"
}

func (c *conversion) turnOn(annotation string) { c.annotations = append(c.annotations, annotation) }

func (c *conversion) differs(difference string) { c.differences = append(c.differences, difference) }

func (c *conversion) ignoresErrors() bool {
	return c.failurePolicy != nil && *c.failurePolicy == v1.Ignore
}

func (c *conversion) denies() bool {
	return slices.ContainsFunc(c.bindings, func(b binding) bool { return slices.Contains(b.actions, v1.Deny) })
}

// require adds a matchCondition.
func (c *conversion) require(name string, condition expr) {
	if !condition.isTrue() {
		c.conditions = append(c.conditions, v1.MatchCondition{Name: name, Expression: format(condition)})
	}
}

var variableReference = regexp.MustCompile(stringLiteral.String() + `|[.?]?\bvariables\.\w+`)

// inlined puts the expressions of variables in their place.
func (c *conversion) inlined(text string) string {
	for _, variable := range slices.Backward(c.variables) {
		text = variableReference.ReplaceAllStringFunc(text, func(found string) string {
			if found != "variables."+variable.Name || len(text) > maxExpression {
				return found
			}
			if strings.Contains(variable.Expression, "//") {
				return "(" + variable.Expression + "\n)"
			}
			return "(" + strings.TrimSpace(variable.Expression) + ")"
		})
	}
	return text
}

// maxExpression is the most that CEL parses.
const maxExpression = 100_000

// placeConditions deals with what a matchCondition cannot read. Variables are inlined,
// and a condition on the namespace moves into the validations or mutations.
func (c *conversion) placeConditions() error {
	applies := always
	var kept []v1.MatchCondition
	for _, condition := range c.conditions {
		if inlined := c.inlined(condition.Expression); mentions(inlined, "namespaceObject") {
			applies = and(applies, handwritten(condition.Expression))
		} else {
			kept = append(kept, v1.MatchCondition{Name: condition.Name, Expression: inlined})
		}
	}
	c.conditions = kept
	if applies.isTrue() {
		return nil
	}
	c.variables = append(c.variables, v1.Variable{Name: "selected", Expression: applies.text})
	selected := atom("variables.selected")
	switch {
	case c.validating != nil:
		for i, v := range c.validating.Validations {
			c.validating.Validations[i].Expression = implies(selected, handwritten(v.Expression)).text
		}
		for i, a := range c.validating.AuditAnnotations {
			c.validating.AuditAnnotations[i].ValueExpression = ternary(selected, handwritten(a.ValueExpression), quote("")).text
		}
	case c.mutating == nil || len(c.mutating.Mutations) > 1 && mentions(c.inlined(applies.text), "object"):
		return errors.New("a condition on the namespace cannot be kept apart from what it does: split it")
	default:
		for _, m := range c.mutating.Mutations {
			if m.JSONPatch != nil {
				m.JSONPatch.Expression = ternary(selected, handwritten(m.JSONPatch.Expression), listOf()).text
			} else if m.ApplyConfiguration != nil {
				m.ApplyConfiguration.Expression = ternary(selected, handwritten(m.ApplyConfiguration.Expression), atom("Object{}")).text
			}
		}
	}
	return nil
}

// usedVariables drops the variables that a translation made and then did not need.
func usedVariables(variables []v1.Variable, readers ...string) []v1.Variable {
	var used []v1.Variable
	for _, variable := range slices.Backward(variables) {
		if slices.ContainsFunc(readers, func(text string) bool { return mentions(text, "variables."+variable.Name) }) {
			used, readers = slices.Insert(used, 0, variable), append(readers, variable.Expression)
		}
	}
	return used
}

// expressions gives each of the policy's expressions, to be read or changed. The variables come last.
func (c *conversion) expressions() (all []*string) {
	for i := range c.conditions {
		all = append(all, &c.conditions[i].Expression)
	}
	if v := c.validating; v != nil {
		for i := range v.Validations {
			all = append(all, &v.Validations[i].Expression, &v.Validations[i].MessageExpression)
		}
		for i := range v.AuditAnnotations {
			all = append(all, &v.AuditAnnotations[i].ValueExpression)
		}
	}
	if c.mutating != nil {
		for _, m := range c.mutating.Mutations {
			if m.JSONPatch != nil {
				all = append(all, &m.JSONPatch.Expression)
			} else if m.ApplyConfiguration != nil {
				all = append(all, &m.ApplyConfiguration.Expression)
			}
		}
	}
	for _, g := range c.generating {
		all = append(all, g.expressions()...)
	}
	for i := range c.variables {
		all = append(all, &c.variables[i].Expression)
	}
	return all
}

func (c *conversion) texts() []string {
	return each(c.expressions(), func(text *string) string { return *text })
}

var notInNames = regexp.MustCompile(`[^a-z0-9.-]+`)

// slug joins the parts that are not empty into a DNS subdomain.
func slug(limit int, parts ...string) string {
	var labels []string
	for label := range strings.SplitSeq(notInNames.ReplaceAllString(strings.ToLower(strings.Join(parts, ".")), "-"), ".") {
		label = strings.Trim(label, "-")
		if label != "" {
			labels = append(labels, label)
		}
	}
	return object.ShortenName(strings.Join(labels, "."), limit)
}
