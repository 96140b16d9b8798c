package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// invalidParams finds a paramKind and a paramRef that do not fit each other.
func invalidParams(g *group) (all []advice) {
	if g.policy == nil {
		return nil
	}
	var kind *kinds.Kind
	if written := g.policy.ParamKind; written != nil {
		gvk := schema.FromAPIVersionAndKind(written.APIVersion, written.Kind)
		kind = g.catalog.registry.Find(gvk)
		if why := g.catalog.whyUnknownKind(gvk); kind == nil && why != "" {
			all = append(all, adviceAt(wholeField("spec.paramKind.kind"), "%s has no kind %q, so the policy fails for every request; %s", written.APIVersion, written.Kind, why))
		}
	}
	for _, b := range g.bindings {
		if a := g.judgeParamRef(b.ParamRef, kind); a.message != "" {
			all = append(all, a.about(b))
		}
	}
	return all
}

// whyUnknownKind is empty when the kind may be that of a CRD which is not among the files.
func (c *catalog) whyUnknownKind(gvk schema.GroupVersionKind) string {
	var names []string
	for _, kind := range c.registry.All() {
		if kind.Kind == gvk.Kind && (kind.Group == gvk.Group || kinds.IsClosedGroup(gvk.Group)) {
			return "its apiVersion is " + kind.GroupVersion().String()
		}
		if kind.Group == gvk.Group {
			names = append(names, kind.Kind)
		}
	}
	return didYouMean(gvk.Kind, names, onlyIf(kinds.IsClosedGroup(gvk.Group), "take the kind from kubectl api-resources"))
}

func (g *group) judgeParamRef(ref *admissionregistrationv1.ParamRef, kind *kinds.Kind) advice {
	isClusterWide := func(w *walk) bool {
		return w.Scope == admissionregistrationv1.ClusterScope && w.Resource != "namespaces"
	}
	switch {
	case ref == nil && g.policy.ParamKind != nil && g.needsParams():
		return adviceAt(wholeField("spec.policyName"), "the policy reads params, and this binding has no paramRef, so they are null; add a paramRef")
	case ref == nil:
	case g.policy.ParamKind == nil:
		return adviceAt(wholeField("spec.paramRef"), "the policy has no paramKind, so this is ignored")
	case kind != nil && !kind.Namespaced && ref.Namespace != "":
		return adviceAt(wholeField("spec.paramRef.namespace"), "a %s has no namespace, so the binding fails for every request; remove this", kind.Kind)
	case kind != nil && kind.Namespaced && ref.Namespace == "" && len(g.bindings) == 1 && slices.ContainsFunc(g.walks, isClusterWide):
		return adviceAt(wholeField("spec.paramRef"), "with no namespace this looks in the request's own, and fails for %s, which have none; name one",
			g.walks[slices.IndexFunc(g.walks, isClusterWide)].Resource)
	}
	return advice{}
}

var testsParams = regexp.MustCompile(`params\s*[!=]=\s*null|null\s*[!=]=\s*params|has\(\s*params\b|params\s*(\.|\[)\?`)

// needsParams is true for a policy that reads params and never asks whether it has any.
func (g *group) needsParams() bool {
	source := strings.Join(g.sources, "\n")
	return strings.Contains(source, "params.") && !testsParams.MatchString(source)
}

// missingParams finds a paramRef that names no object among the files, when one of them is nearly it.
func missingParams(g *group) (all []advice) {
	for _, b := range g.bindings {
		if g.policy == nil || b.ParamRef == nil || b.ParamRef.Name == "" || slices.ContainsFunc(g.params, func(o policies.Object) bool { return finds(b, o) }) {
			continue
		}
		outcome := "every request fails"
		if *b.ParamRef.ParameterNotFoundAction == admissionregistrationv1.AllowAction {
			outcome = "the policy does nothing"
		}
		candidates, before := g.ensemble.objects.at(g.policy, "", ""), len(all)
		for i := 0; i < len(candidates) && len(all) == before; i++ {
			o := g.ensemble.objects.all[candidates[i]]
			switch name := object.Name(o.Content); {
			case name == b.ParamRef.Name:
				all = append(all, adviceAt(wholeField("spec.paramRef.namespace"), "%s is in another namespace, so %s; did you mean %q?", name, outcome, object.Namespace(o.Content)).about(b))
			case levenshtein.ComputeDistance(name, b.ParamRef.Name) <= 2 && !g.ensemble.isNamed(name):
				all = append(all, adviceAt(wholeField("spec.paramRef.name"), "no %s among the files has this name, and without one %s; did you mean %q?", g.policy.ParamKind.Kind, outcome, name).about(b))
			}
		}
	}
	return all
}

func (e *ensemble) isNamed(param string) bool {
	return slices.ContainsFunc(e.Bindings, func(b *policies.Binding) bool { return b.ParamRef != nil && b.ParamRef.Name == param })
}

// missingParamKey finds a plain read of a key that none of the params among the files has.
func missingParamKey(g *group) []advice { return g.riskAdvice(absentParamKey) }

func (w *walker) paramRisk(parent, name string, presence kinds.Presence, r risk) (_ risk, risky bool) {
	if !w.paramPaths.Has(parent) || w.paramPaths.Has(r.path) || presence == kinds.Always || within(r.path, "params.metadata") {
		return r, false
	}
	var siblings []string
	for _, path := range sets.List(w.paramPaths) {
		if key, found := strings.CutPrefix(path, parent); found {
			siblings = append(siblings, strings.Trim(key, ".[]'"))
		}
	}
	// Without its CRD, a kind may have defaults that we cannot see.
	fix := didYouMean(name, siblings, onlyIf(presence == kinds.Sometimes, "add it, or use .? and orValue()"))
	r.hazard, r.advice = absentParamKey, fmt.Sprintf("the params have no %s, and reading it is an error; %s", strings.TrimPrefix(r.path, "params."), fix)
	return r, fix != ""
}

func pathsOf(params []policies.Object) paths {
	all := paths{}
	var visit func(path string, v any)
	visit = func(path string, v any) {
		all.Insert(path)
		fields, _ := v.(object.Map)
		for name, field := range fields {
			visit(fieldPath(path, name), field)
		}
		items, _ := v.([]any)
		for _, item := range items {
			visit(itemPath(path), item)
		}
	}
	for _, o := range params {
		visit("params", o.Content)
		if o.Content["stringData"] != nil {
			visit("params.data", o.Content["stringData"])
		}
	}
	return all
}
