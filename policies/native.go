package policies

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/celgate/celgate/policies/kinds"
)

// ignoredAnnotations says what kube-apiserver does in place of each. Where that is to refuse or change more, the annotation is an error.
var ignoredAnnotations = map[string]struct {
	instead  string
	stricter bool
}{
	ObserveAnnotation:                 {"enforces the policy", true},
	AllowExistingViolationsAnnotation: {"denies updates of the objects that already break the policy", true},
	PodTemplatesAnnotation:            {"judges only the Pods, and not their workloads", false},
	ExtendedCELAnnotation:             {"has neither lookups nor the further functions", false},
	LinkAnnotation:                    {"shows no link", false},
	ContactAnnotation:                 {"shows no contact", false},
	DefaultParamsAnnotation:           {"follows parameterNotFoundAction when the params are missing", false},
}

// native turns celgate's verdict on an object into kube-apiserver's.
func (c checked) native(m parsed, object metav1.Object, with settings) checked {
	var own []problem
	if !with.stored {
		own = append(unserved(m, with.version), onlyInCelgate(object.GetAnnotations())...)
	}
	c.problems = append(c.problems, own...)
	if slices.ContainsFunc(own, func(p problem) bool { return !p.warning }) {
		return checked{problems: c.problems}
	}
	if c.policy != nil {
		c.policy.Native = true
		maps.DeleteFunc(c.policy.Annotations, func(name, _ string) bool { return ignoredAnnotations[name].instead != "" })
	}
	if c.binding != nil {
		c.binding.Native, c.binding.DefaultParams = true, nil
	}
	return c
}

func onlyInCelgate(annotations map[string]string) (problems []problem) {
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		if ignored, known := ignoredAnnotations[name]; known && annotations[name] != "false" {
			message := "only celgate reads this annotation; kube-apiserver " + ignored.instead
			problems = append(problems, problem{Error: field.Forbidden(field.NewPath("metadata", "annotations").Key(name), message), message: message, atKey: true, warning: !ignored.stricter})
		}
	}
	return problems
}

func unserved(m parsed, version Version) []problem {
	refuse := func(key, format string, args ...any) []problem {
		message := fmt.Sprintf(format, args...)
		return []problem{{Error: field.Forbidden(field.NewPath(key), message), message: message}}
	}
	kind := admissionKinds[m.Type.Kind]
	if kind.group == ownGroup {
		return refuse("kind", "only celgate has the kind %s", m.Type.Kind)
	}
	served := slices.DeleteFunc(kind.apiVersions(m.Type.Kind), func(apiVersion string) bool {
		typed, _ := scheme.Scheme.New(schema.FromAPIVersionAndKind(apiVersion, m.Type.Kind))
		introduced, removed := kinds.Lifetime(typed)
		return version.Minor() < introduced || removed != 0 && version.Minor() >= removed
	})
	switch {
	case len(served) == 0:
		return refuse("kind", "Kubernetes %s has no %s; celgate can run it there", version, m.Type.Kind)
	case !slices.Contains(served, m.APIVersion):
		return refuse("apiVersion", "Kubernetes %s does not serve this version; use %s", version, served[0])
	case m.APIVersion != served[0] && strings.HasSuffix(served[0], "/v1"):
		// The newest version that a server has is the best that an author can do, even if it is off by default.
		problems := refuse("apiVersion", "Kubernetes %s serves this version only when it is turned on; use %s", version, served[0])
		problems[0].warning = true
		return problems
	}
	return nil
}
