package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/object"
)

// conversion is one policy on its way over. Exactly one of validating and mutating is set.
type conversion struct {
	validating *v1.ValidatingAdmissionPolicySpec
	mutating   *v1.MutatingAdmissionPolicySpec
	bindings   []binding
	// annotations are those of celgate's that are turned on.
	annotations []string
	differences []string
	// notes are about what carries over exactly, but may surprise.
	notes []string
}

// emit adds what convert makes of the source, or of one of its rules, but only if all of it loads.
func (im *importer) emit(rule string, convert func(*conversion) error) {
	var c conversion
	if err := convert(&c); err != nil {
		im.leaveOut(rule, err)
		return
	}
	// A cluster-wide kind may have a namespace too, which kustomize adds and the server drops.
	namespace := ""
	if kind := im.source.GetKind(); kind == "Policy" || strings.HasPrefix(kind, "Namespaced") {
		namespace = cmp.Or(im.source.GetNamespace(), metav1.NamespaceDefault)
		if im.source.GetNamespace() == "" {
			c.notes = append(c.notes, "it names no namespace, so it is bound to the namespace default")
		}
		c.confine(namespace)
	}
	name := slug(validation.DNS1123SubdomainMaxLength-len(clusterScopedSuffix), namespace, im.source.GetName(), rule)
	key := c.kind() + " " + name
	if first, taken := im.taken[key]; taken {
		im.leaveOut(rule, fmt.Errorf("the name %q is taken by the policy at %s", name, first))
		return
	}
	text, err := im.render(&c, name)
	if err == nil {
		err = load(text)
	}
	if err != nil {
		im.leaveOut(rule, err)
		return
	}
	im.taken[key] = im.position
	im.YAML += "---\n" + text
	im.Imported++
	for _, difference := range c.differences {
		im.report(policies.Warning, rule, "differs: "+difference)
	}
	for _, note := range c.notes {
		im.report(policies.Warning, rule, "needs a look: "+note)
	}
}

func (c *conversion) kind() string {
	if c.mutating != nil {
		return "MutatingAdmissionPolicy"
	}
	return "ValidatingAdmissionPolicy"
}

type document struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            any               `json:"spec"`
}

func (im *importer) render(c *conversion, name string) (string, error) {
	typeOf := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: v1.SchemeGroupVersion.String(), Kind: kind}
	}
	policy := document{typeOf(c.kind()), im.metadata(name, c.annotations), c.mutating}
	if c.validating != nil {
		policy.Spec = c.validating
		tidy(c.validating.MatchConditions, c.validating.Validations)
	} else {
		tidy(c.mutating.MatchConditions, nil)
	}
	documents := []document{policy}
	for _, b := range c.bindings {
		// A mutating binding has the same fields but for the actions, which are then empty.
		spec := v1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name, ParamRef: b.paramRef, ValidationActions: b.actions, MatchResources: b.match()}
		documents = append(documents, document{typeOf(c.kind() + "Binding"), metav1.ObjectMeta{Name: name + b.suffix}, &spec})
	}
	contents := make([]map[string]any, len(documents))
	for i := range documents {
		var err error
		if contents[i], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&documents[i]); err != nil {
			return "", err
		}
	}
	return manifest.Marshal(contents...)
}

func (im *importer) metadata(name string, turnedOn []string) metav1.ObjectMeta {
	annotations := map[string]string{}
	maps.Copy(annotations, im.source.GetAnnotations())
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, autogenAnnotation)
	for _, key := range turnedOn {
		annotations[key] = "true"
	}
	return metav1.ObjectMeta{Name: name, Labels: im.source.GetLabels(), Annotations: annotations}
}

// tidy mends the text that Kyverno accepts and Kubernetes does not. No verdict depends on it.
func tidy(conditions []v1.MatchCondition, validations []v1.Validation) {
	for i, condition := range conditions {
		if validation.IsQualifiedName(condition.Name) != nil {
			conditions[i].Name = slug(validation.LabelValueMaxLength, condition.Name)
		}
	}
	for i := range validations {
		validations[i].Message = strings.Join(strings.Fields(validations[i].Message), " ")
	}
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

var kyvernoOnly = regexp.MustCompile(`undeclared reference to '(resource|http|globalContext|image|isImage|parseServiceAccount|exceptions|json|yaml|x509|md5|sha1|sha256|random|time|math|listObjToMap)'`)

// load words the loader's errors without their places, which are in a text that nobody will see.
func load(text string) error {
	var errs []error
	explained := map[string]bool{} // It holds the fields whose other errors follow from a missing library.
	for _, f := range new(policies.Loader).Load([]policies.Source{{Data: []byte(text), InConfigMap: true}}).Findings {
		switch name := kyvernoOnly.FindStringSubmatch(f.Message); {
		case f.Severity != policies.Error || explained[f.Field]:
		case name != nil:
			errs, explained[f.Field] = append(errs, fmt.Errorf("%s uses '%s', which only Kyverno's CEL has", f.Field, name[1])), true
		default:
			errs = append(errs, fmt.Errorf("%s: %s", f.Field, strings.Join(strings.Fields(f.Message), " ")))
		}
	}
	return errors.Join(errs...)
}
