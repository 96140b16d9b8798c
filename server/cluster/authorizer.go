package cluster

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/plugin/pkg/authorizer/webhook"
	"k8s.io/apiserver/plugin/pkg/authorizer/webhook/metrics"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
)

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
