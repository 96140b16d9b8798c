// Package migrate turns Kyverno's CEL policies into Kubernetes' own policies and bindings.
// It leaves out a policy with a field that it does not know, since that field may narrow the policy.
package migrate

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
)

// Result is what was carried over, and what was not.
type Result struct {
	// YAML has the policies and bindings, all of which load.
	YAML     string
	Imported int
	// Findings has an error for each thing that was left out, and a warning for each that behaves differently.
	Findings []policies.Finding
}

// importer works through the objects of one run.
type importer struct {
	Result
	registry *kinds.Registry
	taken    map[string]policies.Position // The key is the kind and name of each emitted policy.

	source   unstructured.Unstructured
	position policies.Position
}

// Import converts the Kyverno objects among objects. CRDs among the others give the resources of custom kinds.
func Import(objects []policies.Object) (Result, error) {
	registry, unreadable := manifest.Kinds(objects)
	if err := manifest.Errors(unreadable); err != nil {
		return Result{}, err
	}
	im := importer{registry: registry, taken: map[string]policies.Position{}}
	for _, o := range objects {
		im.source, im.position = unstructured.Unstructured{Object: o.Content}, o.Position
		im.convert()
	}
	return im.Result, nil
}

func (im *importer) convert() {
	group := im.source.GroupVersionKind().Group
	switch kind := strings.TrimPrefix(im.source.GetKind(), "Namespaced"); {
	case group == "policies.kyverno.io" && kind == "ValidatingPolicy":
		im.emit("", im.validatingPolicy)
	case group == "policies.kyverno.io" && kind == "MutatingPolicy":
		im.emit("", im.mutatingPolicy)
	case group == "kyverno.io" && (kind == "ClusterPolicy" || kind == "Policy"):
		im.clusterPolicy()
	case group != "kyverno.io" && group != "policies.kyverno.io":
	case kind == "PolicyException":
		im.leaveOut("", errors.New("what it excuses will be enforced: write a celgate.dev PolicyException, which needs a reason"))
	default:
		im.leaveOut("", errors.New("this kind has no equivalent among Kubernetes' admission policies"))
	}
}

// leaveOut reports each line of err. rule is empty when that is about the whole object.
func (im *importer) leaveOut(rule string, err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		im.report(policies.Error, rule, "is left out: "+line)
	}
}

func (im *importer) report(severity policies.Severity, rule, message string) {
	subject := fmt.Sprintf("%s %q", im.source.GetKind(), im.source.GetName())
	if rule != "" {
		subject = fmt.Sprintf("rule %q of %s", rule, subject)
	}
	im.Findings = append(im.Findings, policies.Finding{Position: im.position, Severity: severity, Type: field.ErrorTypeNotSupported, Message: subject + " " + message})
}
