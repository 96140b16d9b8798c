package audit

import (
	"context"
	"errors"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/match"
	"github.com/celgate/celgate/policies/object"
)

// Listing is one served version of a resource whose objects some policies reach, and the way to judge them.
type Listing struct {
	Resource schema.GroupVersionResource
	Kind     schema.GroupVersionKind
	// Policies are those that need the listing. Mutations are those that bear on its Pod templates.
	Policies, Mutations []*policies.Joined

	request   simulate.Request
	admission Admission
	judge     judge
	hasNative bool
	// isWorkload is set for Pods too. The findings about either count for the object's controller.
	isWorkload bool
	// onlyValidates is set when no object need be decoded.
	onlyValidates bool
}

// Verdict is all that was found about one stored object.
type Verdict struct {
	Object               Reference
	UID, ResourceVersion string
	Findings             []Finding
	engine.Notes

	owners    owners
	trigger   *unstructured.Unstructured
	generated []engine.Generated
}

// Listings reads discovery, and says what must be listed for one or two Admissions.
func (a *Audit) Listings(ctx context.Context, source Source, admissions ...Admission) (all []*Listing, err error) {
	resources, err := a.discover(ctx, source, admissions)
	for _, versions := range resources {
		for i, r := range versions {
			l := &Listing{Resource: r.GroupVersionResource(), Kind: r.kind, request: a.request, admission: admissions[0]}
			l.isWorkload = r.kind == podKind || kinds.WorkloadAt(l.Resource, admissions[0].Set.Workloads()) != nil
			narrowed := slices.Clone(admissions)
			for j := range narrowed {
				narrowed[j].Set = l.narrow(narrowed[j].Set, versions, i, len(admissions) == 1)
			}
			if l.Policies == nil {
				continue
			}
			l.onlyValidates = len(admissions) == 1 && r.Operation == admissionregistrationv1.Create && kinds.IsClosedGroup(r.Group) && r.Group != rbacv1.GroupName &&
				!slices.ContainsFunc(l.Policies, func(p *policies.Joined) bool { return p.Phase != policies.Validating })
			l.judge, all = newJudge(narrowed...), append(all, l)
		}
	}
	return all, err
}

// narrow gives the set for listing versions[index], and notes those of its policies that need the listing.
// A policy sees a resource in only the first version that reaches it.
// One that is for other resources stays in, since Pod mutations bear on workloads.
func (l *Listing) narrow(set policies.Set, versions []resource, index int, validateOnly bool) policies.Set {
	isWorkloadWrite := kinds.WorkloadAt(l.Resource, set.Workloads()) != nil && versions[index].Operation != admissionregistrationv1.Delete
	return set.Only(func(policy *policies.Joined) bool {
		picked := slices.IndexFunc(versions, func(r resource) bool { return r.Reaches(policy.Policy, policy.Bindings) })
		if picked >= 0 && (picked != index || (validateOnly && policy.Phase == policies.Mutating)) {
			return false
		}
		onPods := isWorkloadWrite && match.PodCreation.Reaches(policy.Policy, policy.Bindings)
		if picked < 0 && index > 0 && policy.PodTemplates() { // It has judged the template in the first version.
			return false
		}
		l.hasNative = l.hasNative || policy.Native
		if picked == index || onPods && policy.PodTemplates() {
			l.Policies = append(l.Policies, policy)
		} else if onPods && policy.Phase == policies.Mutating {
			l.Mutations = append(l.Mutations, policy)
		}
		return true
	})
}

// Check says why the listing's objects cannot be judged, if they cannot.
func (l *Listing) Check(ctx context.Context) error {
	kind, err := l.admission.World.Kinds.Kind(ctx, l.Kind)
	if err == nil && kind == nil {
		return errors.New("its kind is neither built in nor defined by a CustomResourceDefinition")
	}
	return err
}

// Judge takes the JSON of an object as it is stored. It passes over one that is exempt, or that is only kept as a record.
func (l *Listing) Judge(ctx context.Context, text []byte) (v Verdict, judged bool) {
	request, content := l.request, headOf(text)
	stored, namespace := &unstructured.Unstructured{Object: content}, object.Namespace(content)
	if l.Resource.Group == "" && l.Resource.Resource == "namespaces" {
		namespace = stored.GetName()
	}
	if l.admission.Settings.Exempts(namespace) && !l.hasNative || isHistory(stored, text) {
		return v, false
	}
	v = Verdict{Object: referenceTo(content), UID: string(stored.GetUID()), ResourceVersion: stored.GetResourceVersion()}
	if l.isWorkload {
		v.owners = ownersOf(stored)
	}
	if l.onlyValidates {
		request.StoredJSON = text
	} else if utiljson.Unmarshal(text, &content) != nil {
		v.Findings = unknown(errors.New("it cannot be decoded")) // The parser's error may quote it.
		return v, true
	}
	v.trigger, v.Ran = stored, make([]string, 0, len(l.Policies))
	request.Object, request.Stored, request.Notes = content, true, &v.Notes
	if request.User.Username == simulate.DefaultUser && isKubernetesOwn(stored) {
		request.User = apiServer
	}
	findings, result, err := l.judge.run(ctx, request)
	if err != nil {
		v.Findings = unknown(err)
		return v, true
	}
	v.Findings = findings
	if len(l.judge.simulators) == 1 {
		v.generated = result.Generated()
	}
	slices.Sort(v.Ran)
	v.Ran = slices.Compact(v.Ran)
	return v, true
}
