package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	v1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// NativePolicies reads the policies that kube-apiserver itself runs. It warns of those that it may not list, or cannot load.
func (r *Reader) NativePolicies(ctx context.Context) (policies.Set, error) {
	var sources []policies.Source
	for _, resource := range []string{"validatingadmissionpolicies", "validatingadmissionpolicybindings", "mutatingadmissionpolicies", "mutatingadmissionpolicybindings"} {
		var err error
		for _, version := range []string{"v1", "v1beta1", "v1alpha1"} {
			_, err = r.List(ctx, Scope{Resource: schema.GroupVersionResource{Group: v1.GroupName, Version: version, Resource: resource}}, func(listed Object) error {
				content, err := listed.Content()
				text, _ := json.Marshal(object.Remove(content, "status")) // It was JSON.
				sources = append(sources, policies.Source{Name: resource + "/" + listed.Name, Data: text})
				return err
			})
			if !apierrors.IsNotFound(err) {
				break
			}
		}
		if apierrors.IsForbidden(err) {
			r.Warn("kube-apiserver's own policies are left out: " + err.Error())
			break
		} else if err != nil && !apierrors.IsNotFound(err) {
			return policies.Set{}, fmt.Errorf("reading %s: %w", resource, err)
		}
	}
	loaded := (&policies.Loader{Stored: true, Native: true}).Load(sources)
	if err := loaded.Err(); err != nil {
		r.Warn(fmt.Sprintf("some of kube-apiserver's own policies are left out: %v", err))
	}
	return loaded.Set, nil
}
