package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/object"
)

type generateRule struct {
	APIVersion       string `json:"apiVersion"`
	Kind             string `json:"kind"`
	Name             string `json:"name"`
	Namespace        string `json:"namespace"`
	Synchronize      bool   `json:"synchronize"`
	GenerateExisting *bool  `json:"generateExisting"`
	Orphan           bool   `json:"orphanDownstreamOnPolicyDelete"`
	Data             any    `json:"data"`
	Clone            *struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"clone"`
	CloneList any `json:"cloneList"`
	ForEach   any `json:"foreach"`
}

// generatorSpec is that of celgate's GeneratingPolicy.
type generatorSpec struct {
	MatchConstraints *v1.MatchResources  `json:"matchConstraints"`
	MatchConditions  []v1.MatchCondition `json:"matchConditions,omitempty"`
	Variables        []v1.Variable       `json:"variables,omitempty"`
	Generate         []generated         `json:"generate"`
}

type generated struct {
	Object    *v1.JSONPatch `json:"object,omitempty"` // It has the same one field.
	ConfigMap *copied       `json:"configMap,omitempty"`
	Secret    *copied       `json:"secret,omitempty"`
	Adopt     bool          `json:"adopt,omitempty"`
	Prune     bool          `json:"prune"`
}

type copied struct {
	Name           string `json:"name,omitempty"`
	NameExpression string `json:"nameExpression,omitempty"`
	CopyFrom       string `json:"copyFrom"`
}

func (g generated) expressions() []*string {
	if g.Object != nil {
		return []*string{&g.Object.Expression}
	}
	return []*string{&cmp.Or(g.ConfigMap, g.Secret).NameExpression}
}

const (
	otherNamespace = "it generates outside its trigger's namespace, which a generator cannot do"
	otherCopy      = "a generator can copy only a ConfigMap or a Secret with a fixed name"
)

// isTriggersNamespace reports whether an expression names the namespace that a generator writes to.
func (t *translator) isTriggersNamespace(code string) bool {
	if t.isNamespaceObject().isTrue() {
		return code == "object.metadata.name" || code == "request.name"
	}
	return slices.Contains(ownNamespace, code) || t.namespace != "" && code == quote(t.namespace).text
}

func copyOf(kind, namespace, name string, target copied) (generated, error) {
	target.CopyFrom = namespace + "/" + name
	switch {
	case namespace == "" || name == "" || strings.Contains(target.CopyFrom, "{{"):
	case kind == "ConfigMap":
		return generated{ConfigMap: &target}, nil
	case kind == "Secret":
		return generated{Secret: &target}, nil
	}
	return generated{}, errors.New(otherCopy)
}

func (t *translator) generateRule(c *conversion, r *rule, existing bool) {
	t.requirePreconditions(c, r)
	defer t.at(".generate")()
	g := r.Generate
	var item generated
	var content map[string]any
	var name, namespace value
	valid := t.requiring(func() {
		name, namespace = t.substitute(g.Name), t.substitute(g.Namespace)
		content, _ = t.mark(g.Data).(map[string]any)
	})
	switch kind := t.registry.Find(schema.FromAPIVersionAndKind(g.APIVersion, g.Kind)); {
	case g.CloneList != nil || g.ForEach != nil:
		t.refuse("a generator makes a fixed number of objects, so it has no cloneList or foreach")
	case g.APIVersion == "" && g.Clone == nil:
		t.refuse("it names no apiVersion")
	case kind != nil && !kind.Namespaced || !t.isTriggersNamespace(t.code(namespace).text):
		t.refuse(otherNamespace)
	case g.Clone != nil:
		target := copied{NameExpression: t.code(name).text}
		if text, isKnown := name.text(); isKnown {
			target = copied{Name: text}
		}
		var err error
		if item, err = copyOf(g.Kind, g.Clone.Namespace, g.Clone.Name, target); err != nil {
			t.refuse("%v", err)
		}
	default:
		t.holes = append(t.holes, name)
		content = object.Set(object.Remove(content, "metadata.namespace"), "metadata.name", marker(len(t.holes)-1))
		content = object.Set(object.Set(content, "apiVersion", g.APIVersion), "kind", g.Kind)
		// The namespace is not written, so the object does not need it.
		valid = assume(valid, call("has", atom("object.metadata.namespace")), call("has", atom("request.namespace")))
		item.Object = &v1.JSONPatch{Expression: format(ternary(valid, t.code(t.build(content)), refusal))}
	}
	if t.err != nil {
		return
	}
	c.generating = []generated{item}
	if g.GenerateExisting != nil {
		existing = *g.GenerateExisting
	}
	for i, r := range t.reach {
		if kind := r.bodies(t.registry)[0]; kind != nil && r.version == "*" {
			t.reach[i].version = kind.Version // Triggers are watched, in one version.
		}
	}
	if err := c.keepGenerated(g.Synchronize, existing); err != nil {
		t.refuse("%v", err)
	}
}

// keepGenerated fits a generator, which keeps its objects and covers every trigger, to what Kyverno did.
func (c *conversion) keepGenerated(synchronize, existing bool) error {
	if c.readsUser() {
		return errors.New("it depends on who made its trigger, which a generator does not know")
	}
	for i, item := range c.generating {
		c.generating[i].Adopt, c.generating[i].Prune = synchronize, synchronize
		if source := cmp.Or(item.ConfigMap, item.Secret); source != nil {
			c.notes = append(c.notes, "add "+strings.Split(source.CopyFrom, "/")[0]+" to the chart's generators.copyNamespaces")
		}
	}
	if !synchronize {
		c.differs("celgate keeps each object as it was generated, and undoes edits")
	}
	switch created := c.source.GetCreationTimestamp(); {
	case existing:
	case created.IsZero():
		c.differs("celgate also generates for the triggers that exist already")
	default:
		c.require("newer-than-the-policy", relate(call("timestamp", atom("object.metadata.creationTimestamp")), ">=",
			call("timestamp", quote(created.UTC().Format(time.RFC3339)))))
	}
	return nil
}

// generatingPolicy takes each call of generator.Apply whose objects can be counted.
func (in *installation) generatingPolicy(c *conversion) error {
	var spec struct {
		additions
		MatchConstraints *v1.MatchResources  `json:"matchConstraints"`
		MatchConditions  []v1.MatchCondition `json:"matchConditions"`
		Variables        []v1.Variable       `json:"variables"`
		Generate         []v1.JSONPatch      `json:"generate"`
	}
	if err := object.DecodeStrictly(c.source.Object["spec"], &spec); err != nil {
		return err
	}
	c.constraints, c.conditions, c.variables = spec.MatchConstraints, spec.MatchConditions, spec.Variables
	t := in.translatorFor(c)
	if !t.mayBe(v1.Create) || len(spec.Generate) == 0 {
		return errors.New("it generates nothing when its trigger is created")
	}
	for i := range c.constraints.ResourceRules {
		c.constraints.ResourceRules[i].Operations = []v1.OperationType{v1.Create}
	}
	for i, written := range spec.Generate {
		items, err := t.appliedObjects(c, written.Expression)
		if err != nil {
			return placedError{fmt.Sprintf("spec.generate[%d].expression", i), err.Error()}
		}
		c.generating = append(c.generating, items...)
	}
	c.variables = nil
	c.variables = usedVariables(spec.Variables, c.texts()...)
	return errors.Join(c.keepGenerated(spec.Evaluation.Synchronize.is(true), spec.Evaluation.GenerateExisting.is(true)), in.finishCEL(c, &spec.additions))
}

func (t *translator) appliedObjects(c *conversion, text string) (items []generated, err error) {
	apply := c.resolve(parseCEL(text).Expr()).AsCall()
	if !strings.EqualFold(apply.FunctionName(), "Apply") || len(apply.Args()) != 2 || c.resolve(apply.Args()[1]).Kind() != ast.ListKind {
		return nil, errors.New("a generator makes a fixed number of objects, so it needs one call of generator.Apply with a list")
	}
	if !t.isTriggersNamespace(unparse(c.resolve(apply.Args()[0]))) {
		return nil, errors.New(otherNamespace)
	}
	for _, element := range c.resolve(apply.Args()[1]).AsList().Elements() {
		item := generated{Object: &v1.JSONPatch{Expression: format(handwritten(unparse(c.resolve(element))))}}
		if get := c.resolve(element).AsCall(); strings.EqualFold(get.FunctionName(), "Get") && len(get.Args()) == 4 {
			args := each(get.Args(), func(arg ast.Expr) string {
				if literal := c.resolve(arg).AsLiteral(); literal != nil {
					return fmt.Sprint(literal)
				}
				return ""
			})
			kind := map[string]string{"configmaps": "ConfigMap", "secrets": "Secret"}[args[1]]
			if item, err = copyOf(kind, args[2], args[3], copied{Name: args[3]}); err != nil {
				return nil, err
			}
		} else if c.resolve(element).Kind() != ast.MapKind {
			return nil, errors.New(otherCopy)
		}
		items = append(items, item)
	}
	return items, nil
}

// resolve looks through variables, dyn() and string().
func (c *conversion) resolve(e ast.Expr) ast.Expr {
	for range len(c.variables) * 3 {
		i := slices.IndexFunc(c.variables, func(v v1.Variable) bool {
			return e.Kind() == ast.SelectKind && e.AsSelect().Operand().AsIdent() == "variables" && e.AsSelect().FieldName() == v.Name
		})
		if name := e.AsCall().FunctionName(); (name == "dyn" || name == "string") && len(e.AsCall().Args()) == 1 {
			e = e.AsCall().Args()[0]
		} else if i >= 0 {
			e = parseCEL(c.variables[i].Expression).Expr()
		}
	}
	return e
}

func unparse(e ast.Expr) string {
	text, _ := parser.Unparse(e, ast.NewSourceInfo(nil), parser.WrapOnOperators())
	return text
}
