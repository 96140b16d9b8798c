package cluster

import (
	"fmt"
	"iter"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// paramSource is where a paramRef's objects are. It fails, in kube-apiserver's words, for a kind that is not served.
func (c *catalog) paramSource(kind v1.ParamKind, ref *v1.ParamRef) (source, error) {
	gvk := schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
	served, found := c.resources[gvk]
	if !found {
		return source{}, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", gvk)
	}
	s := source{Scope: Scope{Resource: served.GroupVersionResource}, namespaced: served.namespaced}
	if ref == nil {
		return s, nil
	}
	s.Name = ref.Name
	if served.namespaced {
		s.Namespace = ref.Namespace
	}
	if ref.Selector != nil {
		selector, _ := metav1.LabelSelectorAsSelector(ref.Selector) // It was validated when it was loaded.
		s.Labels = selector.String()
	}
	return s, nil
}

// serves reports whether a policy's param kind, if it needs one, is served.
func (c *catalog) serves(policy *policies.Joined) bool {
	if policy.ParamKind == nil || policy.Bindings == nil {
		return true
	}
	_, err := c.paramSource(*policy.ParamKind, nil)
	return err == nil
}

// reading is a source, and the binding that takes its params from there.
type reading struct {
	source
	binding *policies.Binding // It is nil for what kube-apiserver's plugins add to a Pod.
}

// readings yields all that a policy reads, apart from a kind that is not served.
func (c *catalog) readings(policy *policies.Joined) iter.Seq[reading] {
	return func(yield func(reading) bool) {
		for _, gvk := range kinds.PluginInputs {
			if policy.PodTemplates() && policy.Bindings != nil && !yield(reading{source: pluginSource(gvk)}) {
				return
			}
		}
		for _, binding := range policy.Bindings {
			if policy.ParamKind == nil || binding.ParamRef == nil {
				continue
			}
			if s, err := c.paramSource(*policy.ParamKind, binding.ParamRef); err == nil && !yield(reading{s, binding}) {
				return
			}
		}
	}
}

func pluginSource(gvk schema.GroupVersionKind) source {
	kind := kinds.Builtin().Find(gvk)
	return source{Scope{Resource: kind.GroupVersionResource()}, kind.Namespaced, true}
}
