package cluster

import (
	"context"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/selection"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/util/retry"
)

// authorizerTimeout is needed because CEL's authorizer library does not pass on the request's deadline.
const authorizerTimeout = 3 * time.Second

// newAuthorizer answers with SubjectAccessReviews. It keeps no answer, so a revoked right counts from the next request.
// k8s.io/apiserver has such an authorizer, but its package links in gRPC, which takes a sixth of celgate's memory.
func newAuthorizer(client authorizationclient.AuthorizationV1Interface) authorizer.UnconditionalAuthorizer {
	return authorizer.AuthorizerFunc(func(ctx context.Context, question authorizer.Attributes) (authorizer.Decision, string, error) {
		ctx, cancel := context.WithTimeout(ctx, authorizerTimeout)
		defer cancel()
		var answer *authorizationv1.SubjectAccessReview
		var err error // This is the last attempt's. OnError gives nil for a first attempt that meets the deadline.
		_ = retry.OnError(wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 3}, mayPass, func() error {
			answer, err = client.SubjectAccessReviews().Create(ctx, accessReview(question), metav1.CreateOptions{})
			return err
		})
		switch {
		case err != nil:
			return authorizer.DecisionNoOpinion, "", err
		case answer.Status.Denied:
			return authorizer.DecisionDeny, answer.Status.Reason, nil
		case answer.Status.Allowed:
			return authorizer.DecisionAllow, answer.Status.Reason, nil
		}
		return authorizer.DecisionNoOpinion, answer.Status.Reason, nil
	})
}

// mayPass reports whether an error may be gone at the next attempt.
func mayPass(err error) bool {
	return utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		apierrors.IsInternalError(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
}

func accessReview(question authorizer.Attributes) *authorizationv1.SubjectAccessReview {
	user := question.GetUser()
	spec := authorizationv1.SubjectAccessReviewSpec{User: user.GetName(), UID: user.GetUID(), Groups: user.GetGroups(), Extra: map[string]authorizationv1.ExtraValue{}}
	for key, values := range user.GetExtra() {
		spec.Extra[key] = values
	}
	if question.IsResourceRequest() {
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: question.GetVerb(), Group: question.GetAPIGroup(), Version: question.GetAPIVersion(), Resource: question.GetResource(),
			Subresource: question.GetSubresource(), Namespace: question.GetNamespace(), Name: question.GetName(),
			FieldSelector: fieldSelectorOf(question), LabelSelector: labelSelectorOf(question),
		}
	} else {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: question.GetVerb(), Path: question.GetPath()}
	}
	return &authorizationv1.SubjectAccessReview{Spec: spec}
}

// reviewOperators lacks < and >, which a review cannot say. Leaving out a requirement, or a selector that does not parse,
// asks for a wider right, so it grants nothing more.
var reviewOperators = map[selection.Operator]string{
	selection.Equals: "In", selection.DoubleEquals: "In", selection.In: "In", selection.NotEquals: "NotIn", selection.NotIn: "NotIn",
	selection.Exists: "Exists", selection.DoesNotExist: "DoesNotExist",
}

func fieldSelectorOf(question authorizer.Attributes) *authorizationv1.FieldSelectorAttributes {
	var selector authorizationv1.FieldSelectorAttributes
	requirements, _ := question.GetFieldSelector()
	for _, r := range requirements {
		selector.Requirements = append(selector.Requirements,
			metav1.FieldSelectorRequirement{Key: r.Field, Operator: metav1.FieldSelectorOperator(reviewOperators[r.Operator]), Values: []string{r.Value}})
	}
	if selector.Requirements == nil {
		return nil
	}
	return &selector
}

func labelSelectorOf(question authorizer.Attributes) *authorizationv1.LabelSelectorAttributes {
	var selector authorizationv1.LabelSelectorAttributes
	requirements, _ := question.GetLabelSelector()
	for _, r := range requirements {
		if operator, known := reviewOperators[r.Operator()]; known {
			selector.Requirements = append(selector.Requirements,
				metav1.LabelSelectorRequirement{Key: r.Key(), Operator: metav1.LabelSelectorOperator(operator), Values: r.ValuesUnsorted()})
		}
	}
	if selector.Requirements == nil {
		return nil
	}
	return &selector
}
