package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	apply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/celgate/celgate/test/internal/chart"
	"github.com/celgate/celgate/test/internal/expect"
)

//go:embed registry.yaml
var registryPolicy string

//go:embed moving.yaml
var movingPolicy string

const (
	goodExpression   = "object.spec.containers.all(c, c.image.startsWith(params.data.prefix))"
	brokenExpression = "object.spec.containers.all(c,"
)

var policyLabel = map[string]string{"celgate.dev/policy": "true"}

func (s *site) applyConfigMap(ctx context.Context, name string, labels, data map[string]string) error {
	configMap := applycorev1.ConfigMap(name, chart.Namespace).WithLabels(labels).WithData(data)
	_, err := s.clients.CoreV1().ConfigMaps(chart.Namespace).Apply(ctx, configMap, metav1.ApplyOptions{FieldManager: "chaos"})
	return err
}

// applyFixedPolicies stores what never changes: the examples, and the registry policy's param.
func (s *site) applyFixedPolicies(ctx context.Context) error {
	paths, err := filepath.Glob("examples/policies/*.yaml")
	if err != nil {
		return err
	}
	examples := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		examples[filepath.Base(path)] = string(text)
	}
	return errors.Join(
		s.applyConfigMap(ctx, "examples", policyLabel, examples),
		s.applyConfigMap(ctx, "allowed-registry", nil, map[string]string{"prefix": "registry.example/"}),
	)
}

// applyPolicy writes the next revision of the registry policy.
func (s *site) applyPolicy(ctx context.Context, expression string) error {
	s.revision++
	text := strings.NewReplacer("EXPRESSION", expression, "REVISION", fmt.Sprint(s.revision)).Replace(registryPolicy)
	return s.applyConfigMap(ctx, "registry", policyLabel, map[string]string{"registry.yaml": text})
}

// changePolicies has a broken revision refused, and a good one go live.
func (s *site) changePolicies(ctx context.Context) error {
	if err := expect.Text(s.applyPolicy(ctx, brokenExpression), "spec.validations[0].expression"); err != nil {
		return fmt.Errorf("a broken ConfigMap: %w", err)
	}
	if err := s.applyPolicy(ctx, goodExpression); err != nil {
		return err
	}
	return errors.Join(s.awaitRevision(ctx), s.moveRule(ctx))
}

func (s *site) awaitRevision(ctx context.Context) error {
	return expect.Eventually(ctx, func() error { return s.checkRevision(ctx) })
}

func (s *site) checkRevision(ctx context.Context) error {
	_, err := foreignImagePod.create(ctx, s.clients)
	return expect.Text(err, fmt.Sprintf("(revision %d)", s.revision))
}

// movingResources are those that the moving policy takes in turn, so that each change widens and narrows the rules.
var movingResources = []string{"secrets", "podtemplates"}

func (s *site) movingResource() string { return movingResources[s.moves%len(movingResources)] }

func (s *site) applyMovingPolicy(ctx context.Context) error {
	s.moves++
	return s.applyConfigMap(ctx, "moving", policyLabel, map[string]string{"moving.yaml": strings.ReplaceAll(movingPolicy, "RESOURCE", s.movingResource())})
}

func (s *site) moveRule(ctx context.Context) error {
	if err := s.applyMovingPolicy(ctx); err != nil {
		return err
	}
	return expect.Eventually(ctx, func() error { return s.checkMoved(ctx) })
}

// checkMoved is a dry run, since the object is rightly admitted until the change has gone live.
func (s *site) checkMoved(ctx context.Context) error {
	const object = `{"metadata": {"name": "moved"}, "template": {"spec": {"containers": [{"name": "main", "image": "main:1"}]}}}`
	err := s.clients.CoreV1().RESTClient().Post().Namespace(metav1.NamespaceDefault).Resource(s.movingResource()).
		Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/json").Body([]byte(object)).Timeout(2 * time.Second).Do(ctx).Error()
	return expect.Text(err, "the rule has moved to "+s.movingResource())
}

const freezeName = "frozen"

// freezeConfiguration uses a policy of kube-apiserver's own, since webhooks are not called for webhook configurations.
func (s *site) freezeConfiguration(ctx context.Context) error {
	client, options := s.clients.AdmissionregistrationV1(), metav1.ApplyOptions{FieldManager: "chaos"}
	rule := apply.NamedRuleWithOperations().WithAPIGroups(admissionregistrationv1.GroupName).WithAPIVersions("*").
		WithResources("validatingwebhookconfigurations").WithOperations(admissionregistrationv1.Update)
	policy := apply.ValidatingAdmissionPolicySpec().WithMatchConstraints(apply.MatchResources().WithResourceRules(rule)).
		WithValidations(apply.Validation().WithExpression("false").WithMessage(freezeName))
	if _, err := client.ValidatingAdmissionPolicies().Apply(ctx, apply.ValidatingAdmissionPolicy(freezeName).WithSpec(policy), options); err != nil {
		return err
	}
	binding := apply.ValidatingAdmissionPolicyBindingSpec().WithPolicyName(freezeName).WithValidationActions(admissionregistrationv1.Deny)
	if _, err := client.ValidatingAdmissionPolicyBindings().Apply(ctx, apply.ValidatingAdmissionPolicyBinding(freezeName).WithSpec(binding), options); err != nil {
		return err
	}
	return expect.Eventually(ctx, func() error {
		_, err := client.ValidatingWebhookConfigurations().Patch(ctx, chart.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return expect.Text(err, freezeName)
	})
}

// awaitInstalled waits out a first install, in which entries fail open.
func (s *site) awaitInstalled(ctx context.Context) error {
	if err := s.awaitRevision(ctx); err != nil {
		return err
	}
	return expect.Eventually(ctx, func() error {
		configuration, err := s.clients.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, chart.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, entry := range configuration.Webhooks {
			if *entry.FailurePolicy == admissionregistrationv1.Fail {
				return nil
			}
		}
		return errors.New("no entry fails closed")
	})
}
