package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/policies/manifest"
)

const ownVersion = "celgate.dev/v1alpha1"

type document struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            any               `json:"spec"`
}

// kind is empty for a conversion that only has something to say.
func (c *conversion) kind() string {
	switch {
	case c.validating != nil:
		return "ValidatingAdmissionPolicy"
	case c.mutating != nil:
		return "MutatingAdmissionPolicy"
	case c.generating != nil:
		return "GeneratingPolicy"
	case c.exception != nil:
		return "PolicyException"
	}
	return ""
}

func (in *installation) render(c *conversion) (string, error) {
	conditions := tidyNames(c.conditions)
	policy := document{metav1.TypeMeta{APIVersion: v1.SchemeGroupVersion.String(), Kind: c.kind()}, c.metadata(), nil}
	switch v, m := c.validating, c.mutating; {
	case v != nil:
		v.MatchConstraints, v.MatchConditions, v.Variables, v.FailurePolicy, v.ParamKind = c.constraints, conditions, c.variables, c.failurePolicy, c.paramKind
		for i := range v.Validations {
			v.Validations[i].Message = oneLine(v.Validations[i].Message)
		}
		policy.Spec = v
	case m != nil:
		m.MatchConstraints, m.MatchConditions, m.Variables, m.FailurePolicy, m.ParamKind = c.constraints, conditions, c.variables, c.failurePolicy, c.paramKind
		m.ReinvocationPolicy = cmp.Or(m.ReinvocationPolicy, v1.NeverReinvocationPolicy)
		if in.Native && in.Version.Minor() < 36 {
			policy.APIVersion = v1.GroupName + "/v1beta1"
		}
		policy.Spec = m
	case c.generating != nil:
		policy.APIVersion, policy.Spec = ownVersion, &generatorSpec{c.constraints, conditions, c.variables, c.generating}
	default:
		c.exception.MatchConditions = conditions
		policy.APIVersion, policy.Spec = ownVersion, c.exception
	}
	documents := []document{policy}
	for _, b := range c.bindings {
		// A mutating binding has the same fields but for the actions, which are then empty.
		spec := v1.ValidatingAdmissionPolicyBindingSpec{PolicyName: c.name, ParamRef: b.paramRef, ValidationActions: b.actions, MatchResources: b.match()}
		documents = append(documents, document{metav1.TypeMeta{APIVersion: policy.APIVersion, Kind: c.kind() + "Binding"}, metav1.ObjectMeta{Name: c.name + b.suffix}, &spec})
	}
	contents := make([]map[string]any, len(documents))
	for i := range documents {
		var err error
		if contents[i], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&documents[i]); err != nil {
			return "", err
		}
	}
	return writeYAML(contents...)
}

func (c *conversion) metadata() metav1.ObjectMeta {
	annotations := map[string]string{}
	maps.Copy(annotations, c.source.GetAnnotations())
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, autogenAnnotation)
	for _, key := range c.annotations {
		annotations[key] = "true"
	}
	return metav1.ObjectMeta{Name: c.name, Labels: c.source.GetLabels(), Annotations: annotations}
}

// tidyNames mends the names that Kyverno accepts and Kubernetes does not. No verdict depends on them.
func tidyNames(conditions []v1.MatchCondition) (tidy []v1.MatchCondition) {
	for _, condition := range conditions {
		if validation.IsQualifiedName(condition.Name) != nil {
			condition.Name = cmp.Or(slug(validation.LabelValueMaxLength, condition.Name), "condition")
		}
		for slices.ContainsFunc(tidy, func(earlier v1.MatchCondition) bool { return earlier.Name == condition.Name }) {
			condition.Name = slug(validation.LabelValueMaxLength, condition.Name+"-2")
		}
		tidy = append(tidy, condition)
	}
	return tidy
}

// keyOrder has the keys that come before all others, in the order in which people write them.
var keyOrder = strings.Fields(`apiVersion kind metadata name key operator policies policyName policyNames paramKind failurePolicy reinvocationPolicy
	matchConstraints matchConditions variables validations patchType expression expect by operation user groups namespace`)

func writeYAML(documents ...map[string]any) (string, error) {
	text, err := manifest.Marshal(each(documents, func(content map[string]any) *yamlv3.Node { return yamlNode(content) })...)
	return "---\n" + text, err
}

// yamlNode orders keys, and writes short lists of words on one line.
func yamlNode(content any) *yamlv3.Node {
	node := &yamlv3.Node{}
	switch content := content.(type) {
	case map[string]any:
		node.Kind = yamlv3.MappingNode
		rank := func(key string) uint { return uint(slices.Index(keyOrder, key)) } //nolint:gosec // a key that is not listed comes last
		for _, key := range slices.SortedFunc(maps.Keys(content), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }) {
			node.Content = append(node.Content, yamlNode(key), yamlNode(content[key]))
		}
	case []any:
		node.Kind, node.Style, node.Content = yamlv3.SequenceNode, yamlv3.FlowStyle, each(content, yamlNode)
		if slices.ContainsFunc(node.Content, func(item *yamlv3.Node) bool { return item.Kind != yamlv3.ScalarNode || len(item.Value) > lineWidth/4 }) {
			node.Style = 0
		}
	case string:
		node.SetString(content)
		switch {
		case len(content) < 16 && isAmbiguous(content):
			node.Style = yamlv3.DoubleQuotedStyle
		case node.Style == 0 && strings.Contains(content, "'") && (strings.ContainsAny(content[:1], `!'[{"`) || strings.Contains(content, ": ")):
			node.Style = yamlv3.LiteralStyle // In quotes, each ' would be doubled.
		}
	default:
		_ = node.Encode(content) // It is a scalar of JSON.
	}
	return node
}

// isAmbiguous reports whether YAML 1.1, which Kubernetes reads, may take a word for a boolean or a time.
func isAmbiguous(word string) bool {
	return slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(word)) || strings.Contains(word, ":") && strings.Trim(word, "0123456789:._+-") == ""
}
