package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/plugin/pkg/authorizer/webhook"
	"k8s.io/apiserver/plugin/pkg/authorizer/webhook/metrics"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

func TestTheAuthorizerAsksAndAnswersAsKubernetesOwnDoes(t *testing.T) {
	var asked []string
	var status string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked = append(asked, string(body))
		if status == "" {
			http.Error(w, "broken", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "status": %s}`, status)
	}))
	defer server.Close()
	client := authorizationclient.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	reference, err := webhook.NewFromInterface(client, -1, -1, wait.Backoff{Steps: 3}, authorizer.DecisionNoOpinion, metrics.NoopAuthorizerMetrics{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	ann := &user.DefaultInfo{Name: "ann", UID: "1", Groups: []string{"g"}, Extra: map[string][]string{"scope": {"a", "b"}}}
	byLabels, _ := labels.ParseToRequirements("a=1,b!=2,c in (3,4),d notin (5),e,!f,g>6")
	for answer, question := range map[string]authorizer.AttributesRecord{
		`{"allowed": true, "reason": "r"}`: {
			User: ann, ResourceRequest: true, Verb: "get", APIGroup: "apps", APIVersion: "*", Resource: "deployments", Subresource: "scale", Namespace: "n", Name: "web",
		},
		`{"denied": true, "reason": "d"}`: {
			User: ann, ResourceRequest: true, LabelSelectorRequirements: byLabels, FieldSelectorRequirements: fields.ParseSelectorOrDie("a=1,b!=2,c==3").Requirements(),
		},
		`{"evaluationError": "e"}`: {User: ann, ResourceRequest: true, LabelSelectorRequirements: byLabels[6:], FieldSelectorParsingErr: io.EOF},
		`{"reason": "none"}`:       {User: &user.DefaultInfo{Name: "bob"}, Verb: "get", Path: "/healthz"},
		"":                         {User: ann, Path: "/"},
	} {
		outcome := func(a authorizer.UnconditionalAuthorizer) string {
			status, asked = answer, nil
			decision, reason, err := a.Authorize(t.Context(), question)
			return fmt.Sprint(decision, reason, err, asked)
		}
		if got, want := outcome(newAuthorizer(client)), outcome(reference); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if decision, _, err := newAuthorizer(client).Authorize(ended, authorizer.AttributesRecord{User: ann}); err == nil || decision == authorizer.DecisionAllow {
		t.Errorf("a request that has ended got %v, %v", decision, err)
	}
}
