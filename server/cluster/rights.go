package cluster

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Right is something that celgate must be allowed to do. An empty Namespace or Name stands for all.
type Right struct {
	Namespace, Group, Resource, Name string
	Verbs                            []string
}

// String gives the RBAC rule that grants the right.
func (r Right) String() string {
	role, names := "a ClusterRole", ""
	if r.Namespace != "" {
		role = "a Role in " + r.Namespace
	}
	if r.Name != "" {
		names = fmt.Sprintf(" resourceNames: [%q],", r.Name)
	}
	return fmt.Sprintf("%s with the rule {apiGroups: [%q], resources: [%s],%s verbs: [%s]}", role, r.Group, r.Resource, names, strings.Join(r.Verbs, ", "))
}

// Has asks the cluster whether these clients have a right.
func (c Clients) Has(ctx context.Context, r Right) (bool, error) {
	for _, verb := range r.Verbs {
		review, err := c.Authorization.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: r.Namespace, Group: r.Group, Resource: r.Resource, Name: r.Name, Verb: verb,
			}},
		}, metav1.CreateOptions{})
		if err != nil || !review.Status.Allowed {
			return false, err
		}
	}
	return true, nil
}
