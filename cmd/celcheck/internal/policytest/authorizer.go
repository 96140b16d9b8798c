package policytest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// question is what a policy asks the authorizer. In a permission, an empty field stands for any value.
type question struct {
	User        string `json:"user,omitempty"`
	Verb        string `json:"verb,omitempty"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	Path        string `json:"path,omitempty"`
}

func (q question) fields() []string {
	return []string{q.User, q.Verb, q.Group, q.Resource, q.Subresource, q.Namespace, q.Name, q.Path}
}

// permission is a case's answer to some questions.
type permission struct {
	question
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
}

// scriptedAuthorizer gives the first answer that fits. It notes a question that has none, so that a test never rests on a guess.
type scriptedAuthorizer struct {
	permissions []permission
	unanswered  error
}

func (s *scriptedAuthorizer) Authorize(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	asked := question{a.GetUser().GetName(), a.GetVerb(), a.GetAPIGroup(), a.GetResource(), a.GetSubresource(), a.GetNamespace(), a.GetName(), a.GetPath()}
	for _, p := range s.permissions {
		switch fits := slices.EqualFunc(p.fields(), asked.fields(), func(want, got string) bool { return want == "" || want == got }); {
		case fits && p.Allowed:
			return authorizer.DecisionAllow, p.Reason, nil
		case fits:
			return authorizer.DecisionNoOpinion, p.Reason, nil
		}
	}
	text, _ := json.Marshal(asked) // It has only strings.
	s.unanswered = fmt.Errorf("a policy asks the authorizer %s: add an answer to the case's authorizer", text)
	return authorizer.DecisionNoOpinion, "", nil
}
