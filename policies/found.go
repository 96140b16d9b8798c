package policies

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/object"
)

// Purpose says which other objects are needed beside the policies.
type Purpose int

const (
	// ForChecking needs params, and the CRDs of the kinds that policies name.
	ForChecking Purpose = iota
	// ForAnswers also needs every CRD, the Namespaces, and what kube-apiserver fills in a Pod from.
	ForAnswers
)

// LoadSources loads the sources that were named, and those of the Found ones that matter, which it also returns.
// A repository holds a hundred other files for each policy, so they are told by their words, and are never parsed.
func (f *Files) LoadSources(sources []Source, purpose Purpose) (*Loaded, []Source) {
	taken := make([]bool, len(sources))
	folders := map[string]bool{}
	for i, s := range sources {
		taken[i] = !s.Found || s.MayContain(policyWords...)
		if taken[i] {
			folders[filepath.Dir(s.Name)] = true
		}
	}
	load := func() (*Loaded, []Source) {
		var chosen []Source
		for i, s := range sources {
			if taken[i] {
				chosen = append(chosen, s)
			}
		}
		return f.Loader.Load(chosen), chosen
	}
	loaded, chosen := load()
	needs, more := needsOf(loaded.Set, purpose), false
	for i, s := range sources {
		if !taken[i] && needs.mayBeIn(s, folders[filepath.Dir(s.Name)]) {
			taken[i], more = true, true
		}
	}
	if more {
		loaded, chosen = load()
	}
	loaded.Objects = slices.DeleteFunc(loaded.Objects, func(o Object) bool { return o.Found && !needs.has(o) })
	for _, o := range loaded.Objects {
		f.Use(o.Position.File)
	}
	for _, file := range loaded.files {
		if file.holdsOurs() || len(file.faults) > 0 {
			f.Use(file.Name)
		}
	}
	return loaded, chosen
}

// policyWords are such that a policy would have to be misspelt in three places to lack them all.
var policyWords = []string{"dmissionregistration", "dmissionPolic", "celgate.dev", "PolicyTest", "validationActions", "matchConstraints"}

// needs are the objects that some policies can depend on.
// A key is a kind, or an API group and a slash where only a CRD could tell the kind.
// For each key they have words, of which an object must have one. An empty word is in every text.
type needs map[string][]string

func needsOf(set Set, purpose Purpose) needs {
	n := needs{}
	add := func(kind string, clues ...string) { n[kind] = append(n[kind], clues...) }
	for _, p := range set.Policies {
		for _, rule := range p.Match.ResourceRules {
			add(kinds.CRD.Kind, slices.DeleteFunc(slices.Clone(rule.APIGroups), func(group string) bool { return group == "*" || kinds.IsClosedGroup(group) })...)
		}
		for _, l := range p.Lookups {
			kind := kinds.Builtin().FindResource(l.Resource)
			if kind == nil {
				add(kinds.CRD.Kind, l.Resource.Group)
			}
			if purpose == ForAnswers && kind == nil {
				add(l.Resource.Group+"/", l.Name)
			} else if purpose == ForAnswers {
				add(kind.Kind, l.Name)
			}
		}
		if p.ParamKind == nil {
			continue
		}
		if group := schema.FromAPIVersionAndKind(p.ParamKind.APIVersion, "").Group; !kinds.IsClosedGroup(group) {
			add(kinds.CRD.Kind, group)
		}
		add(p.ParamKind.Kind)
		if p.Bindings == nil && purpose == ForAnswers {
			add(p.ParamKind.Kind, "") // The user may be about to bind it.
		}
		for _, b := range p.Bindings {
			if b.ParamRef != nil {
				add(p.ParamKind.Kind, b.ParamRef.Name)
			}
		}
	}
	if purpose == ForAnswers {
		add("Namespace", "")
		add(kinds.CRD.Kind, "")
		for _, kind := range kinds.PluginInputs {
			add(kind.Kind, "")
		}
	}
	for kind, clues := range n {
		n[kind] = slices.Compact(slices.Sorted(slices.Values(clues)))
	}
	return n
}

// mayBeIn takes any object of a needed kind that is beside a policy, since a paramRef may have misspelt its name.
func (n needs) mayBeIn(s Source, besidePolicy bool) bool {
	for kind, clues := range n {
		named := namesKind(s.Data, kind) || strings.HasSuffix(kind, "/") && s.MayContain(kind)
		if named && (besidePolicy && kind != kinds.CRD.Kind || s.MayContain(clues...)) {
			return true
		}
	}
	return false
}

// namesKind looks for the key kind with this value, or for an anchor on the value.
func namesKind(data []byte, kind string) bool {
	for rest := data; ; {
		before, after, found := bytes.Cut(rest, []byte(kind))
		if !found {
			return false
		}
		if bytes.HasSuffix(bytes.TrimRight(before, " \t\r\n\"':"), []byte("kind")) || bytes.Contains(before[max(len(before)-40, 0):], []byte("&")) {
			return true
		}
		rest = after
	}
}

func (n needs) has(o Object) bool {
	_, needed := n[object.Text(o.Content, "kind")]
	_, inGroup := n[object.Kind(o.Content).Group+"/"]
	return needed || inGroup || object.Kind(o.Content).Group == ownGroup || o.Content["kind"] == TestKind
}

// meantAsOurs finds the signs of a policy, a binding, an exception, a generator, a test or a policy ConfigMap.
var meantAsOurs = regexp.MustCompile(manifest.Key("kind", `\w*AdmissionPolicy(Binding)?\b|PolicyTest\b`) + "|" +
	manifest.Key("apiVersion", `celgate\.dev/`) + "|" + manifest.Key(`celgate\.dev/policy|spec\.(matchConstraints|validationActions|policyName)`, ""))

func (f *file) holdsOurs() bool {
	return slices.ContainsFunc(f.entries, func(e entry) bool { return e.content == nil || e.group == ownGroup })
}

// passOverStrays drops the faults of a Found file that has nothing of ours. In one that has, a stray document may be the rest of a policy.
func (f *file) passOverStrays() {
	holdsPolicy := slices.ContainsFunc(f.entries, func(e entry) bool {
		return e.group == ownGroup || e.content == nil && (!e.isAdmissionKind() || admissionKinds[e.kind].isPolicy)
	})
	if !f.found {
		return
	}
	if !holdsPolicy && !manifest.Meant(f.faults, meantAsOurs) {
		f.faults = manifest.WithoutStrays(f.faults)
	}
	f.faults = slices.DeleteFunc(slices.Clone(f.faults), func(fault manifest.Fault) bool {
		return fault.Type == field.ErrorTypeDuplicate && fault.Severity == Warning
	})
}
