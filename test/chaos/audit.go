package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
)

// sharingIngresses is how many have one host before celgate is installed. Each check deletes one, until two are left.
const sharingIngresses = 200

const sharedHost = "shared.example.com"

func (s *site) createIngress(ctx context.Context, name, host string, dryRun ...string) error {
	ingress := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: host}}}}
	_, err := s.clients.NetworkingV1().Ingresses(metav1.NamespaceDefault).Create(ctx, ingress, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func (s *site) prepareAudit(ctx context.Context) error {
	_, err := s.cluster.Kubectl(strings.Join(lab.ReportDefinitions(audit.OpenReports), "\n"), "create --filename -")
	for i := range sharingIngresses {
		err = errors.Join(err, s.createIngress(ctx, fmt.Sprint("sharing-", i), sharedHost))
	}
	return err
}

// checkLookupsAndAudit has a new host refused to a second Ingress, and one violation leave the report while all others stay.
func (s *site) checkLookupsAndAudit(ctx context.Context) error {
	name := fmt.Sprint("owner-", s.hosts)
	if err := s.createIngress(ctx, name, name+".example.com"); err != nil {
		return err
	}
	// The second request may go to the other replica, which has not admitted the first and so cannot wait for it.
	if err := expect.Eventually(ctx, func() error {
		return expect.Text(s.createIngress(ctx, "rival", name+".example.com", metav1.DryRunAll), "belongs to Ingress "+name)
	}); err != nil {
		return err
	}
	if s.hosts < sharingIngresses-2 {
		if err := s.clients.NetworkingV1().Ingresses(metav1.NamespaceDefault).Delete(ctx, fmt.Sprint("sharing-", s.hosts), metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	s.hosts++
	wanted := max(sharingIngresses-s.hosts, 2)
	return expect.Eventually(ctx, func() error {
		reports, err := s.clients.RESTClient().Get().AbsPath("/apis", audit.OpenReports.String(), "namespaces/default", audit.OpenReports.Resource).DoRaw(ctx)
		listed := slices.DeleteFunc(gjson.GetBytes(reports, "items.#.results.#.policy|@flatten").Array(), func(policy gjson.Result) bool { return policy.Str != "unique-ingress-hosts" })
		if err == nil && len(listed) != wanted {
			return fmt.Errorf("the reports list %d Ingresses that share a host, and there are %d", len(listed), wanted)
		}
		return err
	})
}
