package cluster

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
)

func TestScopesFollowTheBindings(t *testing.T) {
	kind := v1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}
	r := resource{namespaced: true}
	served := &catalog{resources: map[schema.GroupVersionKind]resource{gvkOf(kind): r}}
	policy := &policies.Policy{Name: "p", ParamKind: &kind}
	set := policies.Set{Policies: []*policies.Policy{policy}}
	bind := func(ref *v1.ParamRef) {
		set.Bindings = append(set.Bindings, &policies.Binding{PolicyName: "p", ParamRef: ref})
	}
	bind(nil)
	bind(&v1.ParamRef{Namespace: "red", Name: "limits"})
	bind(&v1.ParamRef{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}})
	for i := range maxScopesPerNamespace + 1 {
		bind(&v1.ParamRef{Namespace: "crowded", Name: fmt.Sprint(i)})
	}
	want := []scope{{r, "red", Selection{Name: "limits"}}, {r, "", Selection{Labels: "a=b"}}, {r, "crowded", Selection{}}}
	if got := scopesOf(set, served)[policy]; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
