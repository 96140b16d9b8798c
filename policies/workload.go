package policies

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/kinds"
)

// WorkloadKind says where a custom kind has Pod templates. It is immutable.
type WorkloadKind struct {
	Name string
	*kinds.Workload
}

type workloadDocument struct {
	ownDocument
	Spec struct {
		Group     string   `json:"group"`
		Kind      string   `json:"kind"`
		Resource  string   `json:"resource"`
		Templates []string `json:"templates"`
	} `json:"spec"`
}

var templatePath = regexp.MustCompile(`^[\w-]+(\.([\w-]+|\*))*$`)

func (v *validator) workloadKind(document *workloadDocument) *WorkloadKind {
	spec := document.Spec
	v.metadata(document.ObjectMeta)
	if kinds.IsClosedGroup(spec.Group) {
		v.invalid(specPath.Child("group"), spec.Group, "must be the group of a custom kind, such as example.com")
	} else {
		v.invalid(specPath.Child("group"), spec.Group, validation.IsDNS1123Subdomain(spec.Group)...)
	}
	v.paramKind(specPath.Child("kind"), spec.Kind)
	if validation.IsDNS1035Label(spec.Resource) != nil {
		v.invalid(specPath.Child("resource"), spec.Resource, "must be the kind's plural in lower case")
	}
	if len(spec.Templates) == 0 {
		v.add(field.Required(specPath.Child("templates"), "give the path of each Pod template, such as spec.template"))
	}
	for i, path := range spec.Templates {
		if !templatePath.MatchString(path) || strings.HasSuffix(path, ".containers") {
			v.invalid(specPath.Child("templates").Index(i), path, "must be the dotted path of a Pod template, such as spec.template")
		}
	}
	return &WorkloadKind{document.Name, kinds.CustomWorkload(schema.GroupKind{Group: spec.Group, Kind: spec.Kind}, spec.Resource, spec.Templates...)}
}
