package migrate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
)

var (
	// extendedCEL finds a call that only celgate has, in an expression without its strings.
	extendedCEL = regexp.MustCompile(`(?:^|[^.\w])((?:resource\s*\.\s*(?:Get|List|Where)|json\.(?:un)?marshal|yaml\.parse|regex\.replace|base64\.(?:de|en)code|` +
		`(?:user\.)?parseServiceAccount|(?:hash\.)?(?:md5|sha1|sha256)|image|isImage|parseImageReference))\(`)
	kyvernoOnly = regexp.MustCompile(`undeclared reference to '(resource|image|[Pp]ost|http|globalContext|x509|random|time|math|cel|gzip|listObjToMap)'`)
)

// emit writes the conversions out, and keeps only those that load.
func (in *installation) emit(conversions []*conversion) []*conversion {
	taken := map[string]*conversion{}
	var pending []*conversion
	for _, c := range conversions {
		if c.err != nil || c.kind() == "" {
			continue
		}
		if c.err = in.allowExtensions(c); c.err == nil {
			c.text, c.err = in.render(c)
		}
		first := taken[c.path()]
		if first != nil && first.kind() != c.kind() && c.err == nil {
			// Kubernetes allows both names, but each policy gets a file.
			c.name += "." + strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(c.kind(), "Policy"), "Admission"))
			c.text, c.err = in.render(c)
			first = taken[c.path()]
		}
		switch {
		case c.err != nil:
		case first != nil && first.text == c.text:
			c.text, c.differences, c.notes = "", nil, nil // The same policy is in two places.
		case first != nil:
			c.err = fmt.Errorf("the name %q is taken by the policy at %s", c.name, first.source.position)
		default:
			taken[c.path()], pending = c, append(pending, c)
		}
	}
	in.load(pending)
	return conversions
}

func (in *installation) allowExtensions(c *conversion) error {
	if in.Native && c.generating != nil {
		return errors.New("it generates objects, which kube-apiserver cannot do")
	}
	for _, text := range c.texts() {
		found := extendedCEL.FindStringSubmatch(stringLiteral.ReplaceAllString(text, "''"))
		if found != nil && in.Native {
			return fmt.Errorf("it needs %s(), which kube-apiserver lacks", found[1])
		}
		if found != nil {
			c.turnOn(policies.ExtendedCELAnnotation)
			break
		}
	}
	return nil
}

// load loads all at once, which uses every core. It words the errors without their places, which are in a text that nobody will see.
func (in *installation) load(conversions []*conversion) {
	sources := make([]policies.Source, len(conversions))
	for i, c := range conversions {
		sources[i] = policies.Source{Name: strconv.Itoa(i), Data: []byte(c.text), InConfigMap: true}
	}
	loaded := (&policies.Loader{Version: in.Version, Native: in.Native}).Load(sources)
	for _, f := range loaded.Findings {
		i, _ := strconv.Atoi(f.File)
		switch name := kyvernoOnly.FindStringSubmatch(f.Message); {
		case f.Severity != policies.Error || conversions[i].err != nil:
		case name != nil:
			conversions[i].err = fmt.Errorf("it uses a function of %s that only Kyverno's CEL has: see %s", name[1], f.Field)
		default:
			conversions[i].err = fmt.Errorf("it does not load: %s: %s", f.Field, oneLine(f.Message))
		}
	}
	wedged := lint.WedgedUpdates(loaded.Set)
	for _, c := range conversions {
		if resources := wedged[c.name]; c.err == nil && c.mutating != nil && resources != nil {
			c.differs("it changes fields that cannot be updated, so it leaves updates of " + strings.Join(resources, ", ") + " alone")
			c.constraints.ResourceRules = withoutUpdates(c.constraints.ResourceRules, resources)
			if c.text, c.err = in.render(c); len(c.constraints.ResourceRules) == 0 {
				c.err = errors.New("it changes only updates, and in fields that cannot be updated")
			}
		}
	}
}

// withoutUpdates takes UPDATE of some resources out of rules.
func withoutUpdates(rules []v1.NamedRuleWithOperations, resources []string) (kept []v1.NamedRuleWithOperations) {
	for _, rule := range rules {
		spared, changed := *rule.DeepCopy(), *rule.DeepCopy()
		spared.Resources = slices.DeleteFunc(spared.Resources, func(name string) bool { return slices.Contains(resources, name) })
		changed.Resources = slices.DeleteFunc(changed.Resources, func(name string) bool { return !slices.Contains(resources, name) })
		changed.Operations = nil
		if slices.Contains(rule.Operations, v1.Create) || slices.Contains(rule.Operations, v1.OperationAll) {
			changed.Operations = []v1.OperationType{v1.Create}
		}
		for _, part := range []v1.NamedRuleWithOperations{changed, spared} {
			if len(part.Resources) > 0 && len(part.Operations) > 0 {
				kept = append(kept, part)
			}
		}
	}
	return kept
}
