package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/plugin/pkg/authorizer/webhook"
	"k8s.io/apiserver/plugin/pkg/authorizer/webhook/metrics"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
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

const (
	// authorizerTimeout is needed because CEL's authorizer library does not pass on the request's deadline.
	authorizerTimeout = 3 * time.Second
	// neverCached expires an answer at once, so that a revoked right counts from the next request.
	neverCached = -time.Second
)

// newAuthorizer answers with SubjectAccessReviews.
func newAuthorizer(client authorizationclient.AuthorizationV1Interface) (authorizer.UnconditionalAuthorizer, error) {
	retry := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 3}
	reviews, err := webhook.NewFromInterface(client, neverCached, neverCached, retry, authorizer.DecisionNoOpinion, metrics.NoopAuthorizerMetrics{}, nil)
	if err != nil {
		return nil, err
	}
	return authorizer.AuthorizerFunc(func(ctx context.Context, attributes authorizer.Attributes) (authorizer.Decision, string, error) {
		ctx, cancel := context.WithTimeout(ctx, authorizerTimeout)
		defer cancel()
		return reviews.Authorize(ctx, attributes)
	}), nil
}
