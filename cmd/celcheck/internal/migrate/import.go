// Package migrate translates Kyverno's and Gatekeeper's policies into Kubernetes' own, and their tests into PolicyTests.
// It never guesses. A rule with a construct or a field that it cannot translate exactly is left out, with the reason.
//
// It has four layers, each of which uses only those after it:
//
//   - Import makes a conversion of each rule, renders it and loads it. Start at clusterpolicy.go, celpolicy.go or gatekeeper.go.
//   - A translator turns one rule's constructs into values and conditions. Each construct has its own file, such as pattern.go.
//   - A value knows from the schema what a part of the object can be, so that a guard is written only where one is needed.
//   - An expr is the text of CEL, which simplifies itself as it is combined.
package migrate

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
)

// Options say what the policies must run on.
type Options struct {
	Version policies.Version
	// Native leaves out what only celgate can run.
	Native bool
	// Tests translates the tests among the sources too.
	Tests bool
}

// Result is what was carried over, and what was not.
type Result struct {
	// Files has one for each policy and each exception, all of which load. Tests has the PolicyTests and what they need.
	Files, Tests []File
	// Policies and Exceptions count those in Files, Cases those in Tests, and Suites the source's test files.
	Policies, Exceptions, Cases, Suites int
	// LeftOut counts the rules and objects that were left out, by reason.
	LeftOut map[string]int
	// Findings has an error for each thing that was left out, and a warning for each that behaves differently.
	Findings []policies.Finding
	// Used are the names of the sources that had something to import.
	Used []string
}

// File is YAML documents, each of which starts with a separator. Its path is relative, with slashes.
type File struct{ Path, Text string }

// source is an object of Kyverno's or Gatekeeper's.
type source struct {
	unstructured.Unstructured
	position policies.Position
}

// installation is what all rules share.
type installation struct {
	Options
	registry *kinds.Registry
	settings
	exceptions []*exception
	templates  map[string]*template
}

var (
	// Wanted are words of which a file with anything to import has one.
	Wanted = []string{"kyverno.io/", "gatekeeper.sh/", "resourceFilters", kinds.CRD.Kind, "results:"}
	// meantForImport finds a broken or templated file that must not be passed over.
	meantForImport = regexp.MustCompile(manifest.Key("apiVersion", `((policies\.)?kyverno\.io|(templates|constraints)\.gatekeeper\.sh)/`))
)

// Import translates what is Kyverno's or Gatekeeper's in some files. CRDs among the rest give the resources and schemas of custom kinds.
func Import(files []policies.Source, options Options) (Result, error) {
	suites, files, findings := takeSuites(files)
	objects, unreadable := manifest.ReadObjects(files, meantForImport)
	registry, broken := manifest.Kinds(objects)
	if err := manifest.Errors(broken); err != nil {
		return Result{}, err
	}
	in := &installation{Options: options, registry: registry, templates: map[string]*template{}}
	sources := each(objects, func(o policies.Object) *source {
		return &source{unstructured.Unstructured{Object: o.Content}, o.Position}
	})
	conversions := in.convertAll(sources)

	result := Result{Findings: append(findings, unreadable...), LeftOut: map[string]int{}, Suites: len(suites)}
	for _, position := range slices.Concat(each(objects, func(o policies.Object) policies.Position { return o.Position }),
		each(result.Findings, func(f policies.Finding) policies.Position { return f.Position })) {
		result.Used = append(result.Used, position.File)
	}
	result.report(conversions, files)
	for _, s := range suites {
		result.Used = append(result.Used, s.name)
	}
	if options.Tests {
		result.addTests(in, suites, conversions, objects)
	}
	return result, nil
}

// convertAll gives the conversions in the order of their sources, and those of exceptions last.
func (in *installation) convertAll(sources []*source) []*conversion {
	var conversions []*conversion
	for _, s := range sources {
		if err := in.collect(s); err != nil {
			conversions = append(conversions, &conversion{source: s, err: err})
		}
	}
	converted := make([][]*conversion, len(sources))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range sources {
		workers.Go(func() error {
			converted[i] = in.convert(s)
			return nil
		})
	}
	_ = workers.Wait() // No worker fails.
	conversions = in.emit(slices.Concat(slices.Concat(converted...), conversions, in.unusedTemplates(sources)))
	return append(conversions, in.emit(in.convertExceptions(conversions))...)
}

// collect takes an object that bears on others.
func (in *installation) collect(s *source) error {
	switch group, kind := s.GroupVersionKind().Group, s.GetKind(); {
	case group == "" && kind == "ConfigMap":
		return in.readSettings(s)
	case (group == kyvernoGroup || group == kyvernoCELGroup) && kind == "PolicyException":
		return in.addException(s)
	case group == templatesGroup && kind == "ConstraintTemplate":
		in.addTemplate(s)
	}
	return nil
}

const (
	kyvernoGroup     = "kyverno.io"
	kyvernoCELGroup  = "policies.kyverno.io"
	templatesGroup   = "templates.gatekeeper.sh"
	constraintsGroup = "constraints.gatekeeper.sh"
)

func (in *installation) convert(s *source) []*conversion {
	group := s.GroupVersionKind().Group
	switch kind := strings.TrimPrefix(s.GetKind(), "Namespaced"); {
	case group == kyvernoCELGroup && kind == "ValidatingPolicy":
		return in.validatingPolicy(s)
	case group == kyvernoCELGroup && kind == "MutatingPolicy":
		return []*conversion{in.conversion(s, "", in.mutatingPolicy)}
	case group == kyvernoCELGroup && kind == "GeneratingPolicy":
		return []*conversion{in.conversion(s, "", in.generatingPolicy)}
	case group == kyvernoGroup && (kind == "ClusterPolicy" || kind == "Policy"):
		return in.clusterPolicy(s)
	case group == constraintsGroup:
		return []*conversion{in.conversion(s, "", in.constraint)}
	case kind == "PolicyException" || group == templatesGroup || group == "status.gatekeeper.sh":
	case group == kyvernoGroup || group == kyvernoCELGroup || strings.HasSuffix(group, ".gatekeeper.sh"):
		return []*conversion{{source: s, err: errors.New("this kind has no equivalent among Kubernetes' admission policies")}}
	}
	return nil
}

func (s *source) String() string { return fmt.Sprintf("%s %q", s.GetKind(), s.GetName()) }

// namespace is that of a namespaced policy. A cluster-wide kind may have one too, which kustomize adds and the server drops.
func (s *source) namespace() string {
	switch kind := s.GetKind(); {
	case kind != "Policy" && !strings.HasPrefix(kind, "Namespaced"):
		return ""
	case s.GetNamespace() == "":
		return "default"
	}
	return s.GetNamespace()
}
