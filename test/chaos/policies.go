package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/celgate/celgate/test/chart"
)

//go:embed registry.yaml
var registryPolicy string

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
	if err := wantError(s.applyPolicy(ctx, brokenExpression), "spec.validations[0].expression"); err != nil {
		return fmt.Errorf("a broken ConfigMap: %w", err)
	}
	if err := s.applyPolicy(ctx, goodExpression); err != nil {
		return err
	}
	return s.awaitRevision(ctx)
}

func (s *site) awaitRevision(ctx context.Context) error {
	return eventually(ctx, func() error {
		_, err := foreignImagePod.create(ctx, s.clients)
		return wantError(err, fmt.Sprintf("(revision %d)", s.revision))
	})
}

// awaitInstalled waits out a first install, in which entries fail open.
func (s *site) awaitInstalled(ctx context.Context) error {
	if err := s.awaitRevision(ctx); err != nil {
		return err
	}
	return eventually(ctx, func() error {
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

func wantError(err error, text string) error {
	if got := fmt.Sprint(err); !strings.Contains(got, text) {
		return fmt.Errorf("got error %s, want %q", got, text)
	}
	return nil
}
