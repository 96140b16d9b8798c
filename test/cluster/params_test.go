package cluster_test

import (
	"fmt"
	"testing"
)

func TestChangedParamsTakeEffect(t *testing.T) {
	f := newFixture(t)
	settings := func(text string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}, data: {text: %s}}`, text)
	}
	quoting := quotingParam("v1", "ConfigMap", "params.kind + ' says ' + params.data.text")
	f.grant("celgate", "", "configmaps", "list, watch")
	f.apply(settings("one"))
	f.setPolicies("params", quoting)
	f.start()
	f.becomesDenied(pod("default"), "ConfigMap says one")
	f.apply(settings("two"))
	f.becomesDenied(pod("default"), "ConfigMap says two")

	// A kind that is dropped and used again is not stale.
	f.setPolicies("params")
	f.becomesAllowed(pod("default"))
	f.apply(settings("three"))
	f.setPolicies("params", quoting)
	f.becomesDenied(pod("default"), "ConfigMap says three")

	f.delete(settings("three"))
	f.becomesAllowed(pod("default"))
}

func TestMissingParamKindHoldsUpNothingAndHeals(t *testing.T) {
	f := newFixture(t)
	const missing = "failed to configure policy: failed to find resource referenced by paramKind: 'example.com/v1, Kind=Limit'"
	definition := crd("Limit", "limits", "text: {type: string}", "v1")
	f.setPolicies("params", quotingParam("example.com/v1", "Limit", "string(params.spec.text)"))
	f.start()
	f.becomesDenied(pod("default"), missing)

	f.apply(definition)
	f.apply(`{apiVersion: example.com/v1, kind: Limit, metadata: {name: settings, namespace: default}, spec: {text: healed}}`)
	f.becomesDenied(pod("default"), "not yet synced to use for admission")

	// Nor does a forbidden kind hold up readiness.
	f.must(f.celgate.Stop())
	f.start()
	f.grant("celgate", "example.com", "limits", "list, watch")
	f.becomesDenied(pod("default"), "denied request: healed")

	f.delete(definition)
	f.becomesDenied(pod("default"), missing)
}
