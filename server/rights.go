package server

import (
	"context"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/celgate/celgate/server/cluster"
)

const rightsTimeout = 10 * time.Second

// logMissingRights names the rule for each, which the errors that follow from a missing right do not.
func (p *process) logMissingRights(ctx context.Context, clients cluster.Clients) {
	ctx, cancel := context.WithTimeout(ctx, rightsTimeout)
	defer cancel()
	for _, right := range p.rights() {
		if allowed, err := clients.Has(ctx, right); err == nil && !allowed {
			p.log.Error("a permission is missing", zap.Stringer("needs", right))
		}
	}
}

// rights is all that celgate needs before params. docs/reference/celgate.md has the same table.
func (c Config) rights() (all []cluster.Right) {
	add := func(namespace, group, resource, name, verbs string) {
		all = append(all, cluster.Right{Namespace: namespace, Group: group, Resource: resource, Name: name, Verbs: strings.Fields(verbs)})
	}
	home := c.Registration.Namespace
	add(home, "", "configmaps", "", "list watch create update delete")
	if c.Certificate.Chain == "" {
		add(home, "", "secrets", "", "create")
		add(home, "", "secrets", c.secretName(), "get list watch update")
	}
	add(home, "", "events", "", "create patch")
	add(home, "coordination.k8s.io", "leases", "", "get list watch create update delete")
	add("", "", "namespaces", "", "get list watch")
	add("", "", "limitranges", "", "list watch")
	add("", "", "serviceaccounts", "", "list watch")
	add("", "scheduling.k8s.io", "priorityclasses", "", "list watch")
	add("", "node.k8s.io", "runtimeclasses", "", "list watch")
	add("", "apiextensions.k8s.io", "customresourcedefinitions", "", "get list watch")
	for _, resource := range []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"} {
		add("", "admissionregistration.k8s.io", resource, "", "create")
		add("", "admissionregistration.k8s.io", resource, c.Registration.Name, "get list watch update delete")
	}
	add("", "rbac.authorization.k8s.io", "clusterroles", c.Registration.Owner, "get patch delete")
	add("", "authorization.k8s.io", "subjectaccessreviews", "", "create")
	return all
}
