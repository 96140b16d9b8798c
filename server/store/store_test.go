package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func configMap(name string, created int64, policy, expression string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, UID: types.UID(fmt.Sprint(name, created)), CreationTimestamp: metav1.Unix(created, 0), ResourceVersion: expression,
		},
		Data: map[string]string{"policy.yaml": fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: %q, message: %[2]q}]`, policy, expression)},
	}
}

func TestVersions(t *testing.T) {
	type all = []*corev1.ConfigMap
	steps := []struct {
		title      string
		configMaps all
		want       []string
	}{
		{"the older has the name", all{configMap("a", 2, "p", "2 > 0"), configMap("z", 1, "p", "1 > 0")}, []string{"p: 1 > 0"}},
		{"the newer takes over", all{configMap("a", 2, "p", "2 > 0")}, []string{"p: 2 > 0"}},
		{"a broken edit changes nothing", all{configMap("a", 2, "p", "2 >"), configMap("b", 3, "q", "3 > 0")}, []string{"p: 2 > 0", "q: 3 > 0"}},
		{"a repair takes effect", all{configMap("a", 2, "p", "4 > 0")}, []string{"p: 4 > 0"}},
		{"a new ConfigMap inherits nothing", all{configMap("a", 5, "p", "5 >")}, nil},
	}
	var s Store
	for _, step := range steps {
		var got []string
		set := Latest(s.Update(step.configMaps, nil)).Set
		for _, policy := range set.Policies {
			got = append(got, policy.Name+": "+policy.Validations[0].Message)
		}
		if !slices.Equal(got, step.want) {
			t.Fatalf("%s: got %q, want %q", step.title, got, step.want)
		}
	}
}

func TestAPreviewHoldsWhatBearsOnTheConfigMap(t *testing.T) {
	binding := func(name string, created int64, binding, policy string) *corev1.ConfigMap {
		cm := configMap(name, created, "", "")
		cm.Data["policy.yaml"] = fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding,
  metadata: {name: %s}, spec: {policyName: %s, validationActions: [Deny]}}`, binding, policy)
		return cm
	}
	now := Latest(new(Store).Update([]*corev1.ConfigMap{
		configMap("rival", 1, "p", "true"), configMap("unrelated", 2, "q", "true"),
		binding("first", 3, "taken", "r"), binding("second", 4, "taken", "p"), binding("third", 5, "free", "p"),
	}, nil))
	applied := configMap("new", 6, "p", "false")
	next, warnings := now.Preview(applied, new(Store).Update([]*corev1.ConfigMap{applied}, nil)[0].Good.Set)
	if all := next.Set.Policies; len(all) != 1 || len(all[0].Bindings) != 1 || all[0].Bindings[0].Name != "free" {
		t.Errorf("the preview has the policies %+v", all)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "the ConfigMaps rival and new") {
		t.Errorf("the warnings are %q", warnings)
	}
}
