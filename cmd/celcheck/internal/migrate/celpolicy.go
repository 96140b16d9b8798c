package migrate

import (
	"cmp"
	"errors"
	"fmt"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies/object"
)

// additions are the fields that Kyverno's ValidatingPolicy and MutatingPolicy add to Kubernetes' own.
type additions struct {
	Autogen struct {
		PodControllers struct {
			Controllers []string `json:"controllers"`
		} `json:"podControllers"`
		// These two have Kyverno do what importing does.
		Validating any `json:"validatingAdmissionPolicy"`
		Mutating   any `json:"mutatingAdmissionPolicy"`
	} `json:"autogen"`
	Evaluation struct {
		Mode           string `json:"mode"`
		Admission      toggle `json:"admission"`
		Background     toggle `json:"background"`
		MutateExisting toggle `json:"mutateExisting"`
	} `json:"evaluation"`
	WebhookConfiguration any `json:"webhookConfiguration"`
}

type toggle struct {
	Enabled *bool `json:"enabled"`
}

func (t toggle) is(value bool) bool { return t.Enabled != nil && *t.Enabled == value }

const (
	backgroundOnly = "it ran only in the background, so its binding only audits"
	ownTimeout     = "its webhook timeout is dropped"
)

func (a *additions) check(c *conversion) error {
	if mode := a.Evaluation.Mode; mode != "" && mode != "Kubernetes" {
		return fmt.Errorf("in evaluation mode %s it is not about admission", mode)
	}
	if a.WebhookConfiguration != nil {
		c.differences = append(c.differences, ownTimeout)
	}
	return nil
}

func (im *importer) validatingPolicy(c *conversion) error {
	var spec struct {
		v1.ValidatingAdmissionPolicySpec
		additions
		ValidationActions []v1.ValidationAction `json:"validationActions"`
	}
	if err := object.DecodeStrictly(im.source.Object["spec"], &spec); err != nil {
		return err
	}
	actions := spec.ValidationActions
	if spec.Evaluation.Admission.is(false) {
		actions, c.differences = []v1.ValidationAction{v1.Audit}, append(c.differences, backgroundOnly)
	} else if len(actions) == 0 {
		actions = []v1.ValidationAction{v1.Deny}
	}
	c.validating, c.bindings = &spec.ValidatingAdmissionPolicySpec, []binding{{actions: actions}}
	if matchesOnlyPods(spec.MatchConstraints) {
		c.coverControllers(spec.Autogen.PodControllers.Controllers)
	}
	return spec.check(c)
}

func (im *importer) mutatingPolicy(c *conversion) error {
	var spec struct {
		v1.MutatingAdmissionPolicySpec
		additions
		TargetMatchConstraints any `json:"targetMatchConstraints"`
	}
	switch err := object.DecodeStrictly(im.source.Object["spec"], &spec); {
	case err != nil:
		return err
	case spec.TargetMatchConstraints != nil:
		return errors.New("with targetMatchConstraints it changes other objects than the request's")
	case spec.Evaluation.Admission.is(false):
		return errors.New("it changes only stored objects, not requests")
	case spec.Evaluation.MutateExisting.is(true):
		c.differences = append(c.differences, "stored objects are not changed until they are next written")
	}
	spec.ReinvocationPolicy = cmp.Or(spec.ReinvocationPolicy, v1.NeverReinvocationPolicy)
	c.mutating, c.bindings = &spec.MutatingAdmissionPolicySpec, []binding{{}}
	if matchesOnlyPods(spec.MatchConstraints) && !turnedOff(spec.Autogen.PodControllers.Controllers) {
		c.differences = append(c.differences, "it changes Pods as they are created, and not their controllers' templates")
	}
	return spec.check(c)
}
