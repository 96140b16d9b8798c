package registration

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/celgate/celgate/policies/match"
)

// A cluster must heal and upgrade while celgate is down. The requests that this takes go to entries that fail open,
// so they are still judged while it is up. They are told by their resource, their namespace or their user,
// and never by anything that a tenant can choose.

// healingTargets are what a node writes in order to join and to stay.
var healingTargets = match.NewSet(
	match.InGroup("", "nodes", "nodes/status", "events"),
	match.InGroup("events.k8s.io", "events"),
	match.InGroup("coordination.k8s.io", "leases"),
	match.InGroup("certificates.k8s.io", "certificatesigningrequests/*"),
	match.InGroup("storage.k8s.io", "csinodes"),
)

var (
	roleTargets = match.NewSet(match.InGroup(rbacv1.GroupName, "roles", "rolebindings", "clusterroles", "clusterrolebindings"))
	// uninstallTargets include the deletion of the configurations' owner, which must work whatever is left of celgate.
	uninstallTargets = match.NewSet(match.TargetsOf(v1.RuleWithOperations{
		Operations: []v1.OperationType{v1.Delete},
		Rule: v1.Rule{
			APIGroups: []string{rbacv1.GroupName}, APIVersions: []string{match.Any},
			Resources: []string{"clusterroles", "clusterrolebindings"}, Scope: new(v1.ClusterScope),
		},
	}))
)

// mayBeWrittenByAPIServer is false for workloads and custom resources. Telling users apart takes a matchCondition,
// which costs time on each request, and those are the most frequent ones. A later Kubernetes may write any other built-in kind.
func mayBeWrittenByAPIServer(t match.Target) bool {
	isWorkload := t.Group == "apps" || t.Group == "batch" || (t.Group == "" && (t.Resource == "pods" || t.Resource == "replicationcontrollers"))
	isCustom := strings.Contains(t.Group, ".") && !strings.HasSuffix(t.Group, ".k8s.io")
	return !isWorkload && !isCustom && t.Operation != v1.Connect
}

func overlap(a, b match.Set) bool {
	for t := range a {
		if len(b.Intersect(t)) > 0 {
			return true
		}
	}
	return false
}

// isHealingUser is CEL for the requests that heal because of who makes them: kube-apiserver's own, and an upgrade of
// celgate's roles by someone who may write to its namespace. Such a person could turn any policy off anyway.
func (o Options) isHealingUser(targets match.Set) string {
	condition := equals(`request.userInfo.?username.orValue("")`, user.APIServerUser)
	if !overlap(roleTargets, targets) {
		return condition
	}
	namespaced := []string{o.Name + "-params", o.Name + "-generators"}
	clusterWide := slices.Compact(append([]string{o.Owner, o.Name, o.Name + "-audit", o.Name + "-view-reports"}, namespaced...))
	return condition + " ||\n" + allOf(
		equals("request.resource.group", rbacv1.GroupName),
		fmt.Sprintf(`request.?name.orValue("") in (%s ? %s : %s)`, isNamespaced, list(namespaced), list(clusterWide)),
		fmt.Sprintf(`authorizer.group("").resource("configmaps").namespace(%q).check("create").allowed()`, o.Namespace),
	)
}

// notAnUninstall gives the matchCondition that lets the owner and its binding be deleted, if the targets could prevent that.
func (o Options) notAnUninstall(targets match.Set) []v1.MatchCondition {
	if o.Owner == "" || !overlap(uninstallTargets, targets) {
		return nil
	}
	return []v1.MatchCondition{{
		Name:       "not-an-uninstall",
		Expression: "!(" + allOf(equals(`request.?name.orValue("")`, o.Owner), matching(uninstallTargets.Rules()[0])) + ")",
	}}
}

// splitNamespaces divides what a selector selects into the ordinary namespaces and the fail-open ones, leaving out celgate's own.
// The second is nil when there are none.
func (o Options) splitNamespaces(s selector) (ordinary, failOpen selector) {
	ordinary = s.with(nameNotIn, o.Namespace)
	spared := slices.DeleteFunc(slices.Clone(o.FailOpenNamespaces), ordinary.rulesOut)
	if len(spared) == 0 {
		return ordinary, nil
	}
	return ordinary.with(nameNotIn, spared...), s.with(nameIn, spared...)
}

var namespaceObjects = match.NewSet(match.InGroup("", "namespaces/*"))

// selectable keeps the requests that a namespace selector can turn away.
// Every selector passes the others, so only one entry may list them.
func selectable(targets match.Set) match.Set {
	kept := match.Set{}
	for t := range targets {
		if t.Scope == v1.NamespacedScope {
			kept[t] = true
			continue
		}
		for _, part := range namespaceObjects.Intersect(t) {
			kept[part] = true
		}
	}
	return kept
}
