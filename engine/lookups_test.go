package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

func extended(documents string) string { return annotated(policies.ExtendedCELAnnotation, documents) }

func TestLookupsInFiles(t *testing.T) {
	const cluster = `---
{apiVersion: v1, kind: Service, metadata: {name: b, labels: {app.kubernetes.io/name: x}}, spec: {ports: [{name: a, port: 80}, {name: b, port: 80, protocol: UDP}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: a, annotations: {celgate.dev/patches: p, k: v}}, spec: {ports: [{port: 81}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: z, namespace: alpha}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {k: hunter2}}
---
{apiVersion: example.com/v1, kind: Policy, metadata: {name: custom}}
`
	names := func(list string) string { return list + ".map(o, o.metadata.name).join(' ') + '.'" }
	for expression, want := range map[string]string{
		names("resource.List('v1', 'services', '').items"):                                       "z a b.",
		names("resource.List('v1', 'services', request.namespace).items"):                        "a b.",
		names("resource.List('v1', 'services', '', {'app.kubernetes.io/name': 'x'}).items"):      "b.",
		names("resource.List('v1', 'pods', '').items"):                                           ".",
		names("resource.List('example.com/v1', 'policies', '').items"):                           "custom.",
		names("resource.Where('v1', 'services', 'spec.ports.port', 80)"):                         "z b.",
		names("resource.Where('v1', 'services', 'spec.ports.port', 81.0)"):                       "a.",
		names("resource.Where('v1', 'services', 'spec.ports.port', '80')"):                       ".",
		names("resource.Where('v1', 'services', 'metadata.labels.app.kubernetes.io/name', 'x')"): "b.",
		"json.marshal(resource.Get('v1', 'services', 'default', 'a').metadata.annotations)":      `{"k":"v"}`,
		"string(resource.Get('v1', 'services', 'default', 'a').spec.type)":                       "ClusterIP",
		"string(resource.Get('v1', 'secrets', 'default', 'token').data.k)":                       engine.Withheld,
		names("resource.List('example.com/v1', 'absent', '').items"):                             "failed to configure policy: cannot look up absent.example.com: example.com/v1 has no such resource: check the spelling, or add its CustomResourceDefinition to the policy files",
	} {
		e := newEngine(extended(denying("quote", fmt.Sprintf("validations: [{expression: 'false', messageExpression: %q}]", expression))), cluster)
		if d := decide(t, e.Validate, engine.AllPolicies, review("")); d.Allowed || d.Failures[0].Message() != want {
			t.Errorf("%s:\n got %s\nwant %s", expression, d.Message(), want)
		}
	}
}

func TestLookupsAreMetered(t *testing.T) {
	var cluster strings.Builder
	for i := range 200 {
		fmt.Fprintf(&cluster, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}}\n", i)
	}
	// The labels select nothing, but each call looks at every object.
	e := newEngine(extended(denying("costly", checking("lists.range(6000).all(i, size(resource.List('v1', 'configmaps', '', {'a': string(i)}).items) == 0)"))), cluster.String())
	if d := decide(t, e.Validate, engine.AllPolicies, review("")); !strings.Contains(d.Message(), "cost limit exceeded") {
		t.Errorf("got %q", d.Message())
	}
}

// watched is a cluster with one set, whose events the test delivers.
type watched struct {
	set *engine.LookupSet
	err error
}

func (w *watched) Lookup(l cel.Lookup) (*engine.LookupSet, error) {
	w.set = engine.NewLookupSet(l, true, true)
	return w.set, w.err
}

func (w *watched) engine(documents ...string) *engine.Engine {
	world := must(simulate.Files(nil))
	world.Lookups = w
	return engine.New(load(documents...).Set, world, engine.Settings{})
}

const uniqueHostname = "resource.Where('v1', 'pods', 'spec.hostname', object.spec.hostname).all(p, p.metadata.name == object.metadata.name)"

func hostPod(name, hostname string, version int) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q,"namespace":"default","uid":%[1]q,"resourceVersion":"%d"},"spec":{"hostname":%q}}`, name, version, hostname)
}

func TestALookupWaitsForEarlierWrites(t *testing.T) {
	create := func(name, hostname string) string { return "name: " + name + ", object: " + hostPod(name, hostname, 0) }
	move := "operation: UPDATE, name: old, object: " + hostPod("old", "y", 5) + ", oldObject: " + hostPod("old", "taken", 5)
	const lag = 100 * time.Millisecond
	for name, c := range map[string]struct {
		first, event, second string
		allowed              bool
		waits                time.Duration
	}{
		"a creation that is stored":      {create("a", "x"), hostPod("a", "x", 6), create("b", "x"), false, lag},
		"a creation that fails":          {create("a", "x"), "", create("b", "x"), true, 2 * time.Second},
		"one for another host":           {create("a", "x"), "", create("b", "y"), true, 0},
		"a dry run":                      {create("a", "x") + ", dryRun: true", "", create("b", "x"), true, 0},
		"one that was denied":            {create("a", "taken"), "", create("b", "taken"), false, 0},
		"the same object again":          {create("a", "x"), "", create("a", "x"), true, 0},
		"an update that frees a host":    {move, hostPod("old", "y", 6), create("b", "taken"), true, lag},
		"an event from before it":        {move, hostPod("old", "taken", 5), create("b", "y"), true, 2 * time.Second},
		"an update that changes nothing": {strings.Replace(move, `"y"`, `"taken"`, 1), "", create("b", "taken"), false, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var cluster watched
			e := cluster.engine(extended(denying("unique", checking(uniqueHostname))))
			cluster.set.Put([]byte(hostPod("old", "taken", 5)))
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(time.Minute) // The admitted writes expire within the bubble.
				decide(t, e.Validate, engine.AllPolicies, review(c.first))
				if c.event != "" {
					time.AfterFunc(lag, func() { cluster.set.Put([]byte(c.event)) })
				}
				start := time.Now()
				if d := decide(t, e.Validate, engine.AllPolicies, review(c.second)); d.Allowed != c.allowed || time.Since(start) != c.waits {
					t.Errorf("allowed is %v after %v, want %v after %v", d.Allowed, time.Since(start), c.allowed, c.waits)
				}
			})
		})
	}
}

func TestALookupThatCannotBeMadeFailsOnlyWhereThePolicyRuns(t *testing.T) {
	const message = "failed to configure policy: cannot look up pods: no right"
	spec := checking("true || " + uniqueHostname)
	for name, c := range map[string]struct {
		policy string
		want   []engine.Effect
	}{
		"Deny":              {denying("p", spec), []engine.Effect{engine.Denied}},
		"Ignore":            {denying("p", spec+", failurePolicy: Ignore"), []engine.Effect{engine.Ignored}},
		"Warn":              {bound(policies.Validating, "p", spec, "validationActions: [Warn]"), []engine.Effect{engine.Warned}},
		"a false condition": {denying("p", spec+", matchConditions: [{name: c, expression: 'false'}]"), nil},
	} {
		cluster := watched{err: errors.New("no right")}
		d := decide(t, cluster.engine(extended(c.policy)).Validate, engine.AllPolicies, review(""))
		if len(d.Failures) != len(c.want) || len(c.want) > 0 && (d.Failures[0].Effect != c.want[0] || d.Failures[0].Message() != message) {
			t.Errorf("%s: got %+v", name, d.Failures)
		}
	}
}
