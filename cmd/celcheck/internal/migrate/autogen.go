package migrate

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// Kyverno's autogen copies a rule on Pods to the workloads that make them. For a validation, celgate's annotation does that job.
// Real copies are made of a mutation, for kube-apiserver, where an exception may name a copy, and of a rule about the request.

// autogenAnnotation lists the controllers that Kyverno copies a ClusterPolicy's Pod rules to.
const autogenAnnotation = "pod-policies.kyverno.io/autogen-controllers"

// podControllers are what celgate's annotation covers.
var podControllers = []string{"CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"}

// aboutTheRequest are the words of a rule that would read something else in a workload's request than in its Pod's.
var aboutTheRequest = regexp.MustCompile(`oldObject|"operations":\[[^]]*"DELETE"|\\"object\\"|object\.kind|request\.(name|kind|resource)\b`)

func (in *installation) needsCopies(c *conversion, written any) bool {
	text, _ := json.Marshal(written)
	isCreated := slices.ContainsFunc(c.constraints.ResourceRules[0].Operations, func(o v1.OperationType) bool { return o == v1.Create || o == v1.OperationAll })
	return in.Native || !isCreated || aboutTheRequest.Match(text) || c.readsUser() || in.excludesControllers() ||
		slices.ContainsFunc(in.exceptions, func(e *exception) bool { return e.names(c.source) })
}

// controllersNamed takes kinds or resources. A nil list leaves the choice to Kyverno.
func controllersNamed(names []string) []string {
	if names == nil || slices.Equal(names, []string{"all"}) {
		return podControllers
	}
	var chosen []string
	for _, kind := range podControllers {
		if slices.ContainsFunc(names, func(name string) bool {
			return strings.EqualFold(strings.TrimSuffix(strings.TrimSpace(name), "s"), kind)
		}) {
			chosen = append(chosen, kind)
		}
	}
	return chosen
}

func (c *conversion) coverControllers(controllers []string) {
	c.turnOn(policies.PodTemplatesAnnotation)
	if added := slices.DeleteFunc(slices.Clone(podControllers), func(kind string) bool { return slices.Contains(controllers, kind) }); len(added) > 0 {
		c.differs("it now also judges the Pod templates of " + strings.Join(added, ", "))
	}
}

// readsUser reports whether a policy depends on who makes a request. A Pod template is judged as its controller's request.
func (c *conversion) readsUser() bool {
	var texts []string
	for _, condition := range c.conditions {
		if condition.Name != "kyverno-settings" {
			texts = append(texts, condition.Expression)
		}
	}
	return strings.Contains(strings.Join(append(texts, c.texts()[len(c.conditions):]...), " "), "request.userInfo")
}

// autogenControllers gives the kinds that Kyverno copies a rule to, or nil. One rule can turn that off for the whole policy.
func (spec *clusterPolicySpec) autogenControllers(s *source, rule map[string]any) []string {
	filtersAt := func(content map[string]any, key string) []filter {
		var read filters
		_ = object.DecodeStrictly(content[key], &read) // That rule reports its own faults.
		return read.list()
	}
	for _, content := range spec.Rules {
		if contains(content["mutate"], `"patchesJson6902"`) || content["generate"] != nil ||
			slices.ContainsFunc(slices.Concat(filtersAt(content, "match"), filtersAt(content, "exclude")), filter.blocksAutogen) {
			return nil
		}
	}
	if !slices.ContainsFunc(filtersAt(rule, "match"), filter.namesPods) {
		return nil
	}
	if list := s.GetAnnotations()[autogenAnnotation]; list != "" {
		return controllersNamed(strings.Split(list, ","))
	}
	return podControllers
}

// contains looks for a word in a document's JSON.
func contains(content any, word string) bool {
	text, _ := json.Marshal(content)
	return strings.Contains(string(text), word)
}

func (f filter) blocksAutogen() bool {
	r := f.Resources
	return r.Name != "" || len(r.Names) > 0 || r.Selector != nil || r.Annotations != nil || (len(r.Kinds) > 1 && f.namesPods())
}

func isPod(kind string) bool { return kind == "Pod" || strings.HasSuffix(kind, "/Pod") }

func (f filter) namesPods() bool { return slices.ContainsFunc(f.Resources.Kinds, isPod) }

// matchesOnlyPods is Kyverno's condition for autogen in a ValidatingPolicy or a MutatingPolicy.
func matchesOnlyPods(match *v1.MatchResources) bool {
	if match == nil || len(match.ResourceRules) != 1 || len(match.ExcludeResourceRules) > 0 || len(requirements(match.ObjectSelector)) > 0 {
		return false
	}
	rule := match.ResourceRules[0]
	resources := slices.DeleteFunc(slices.Clone(rule.Resources), func(name string) bool { return name == ephemeralContainers })
	return len(rule.ResourceNames) == 0 && slices.Equal(rule.APIGroups, []string{""}) &&
		slices.Equal(rule.APIVersions, []string{"v1"}) && slices.Equal(resources, []string{"pods"})
}

// workloads are the kinds that have their Pod template in one place.
type workloads struct {
	kinds []string
	path  string
	// prefix starts Kyverno's name for the rule, and suffix ends the policy's.
	prefix, suffix string
}

func workloadsAmong(controllers []string) (all []workloads) {
	if others := slices.DeleteFunc(slices.Clone(controllers), func(kind string) bool { return kind == "CronJob" }); len(others) > 0 {
		all = append(all, workloads{others, "spec.template", "autogen-", ".workloads"})
	}
	if slices.Contains(controllers, "CronJob") {
		all = append(all, workloads{[]string{"CronJob"}, "spec.jobTemplate.spec.template", "autogen-cronjob-", ".cronjobs"})
	}
	return all
}

func (w workloads) selectors() []string {
	return each(w.kinds, func(kind string) string {
		if strings.HasSuffix(kind, "Job") {
			return "batch/*/" + kind
		}
		if kind == "ReplicationController" {
			return "v1/" + kind
		}
		return "apps/*/" + kind
	})
}

var podField = regexp.MustCompile(`\b(object|oldObject)\.\??(spec\b|metadata\b(\.\??namespace\b)?)`)

// inTemplate points the reads of a Pod's fields at a template's. A template has no namespace of its own.
func inTemplate(text, path string) string {
	return podField.ReplaceAllStringFunc(text, func(read string) string {
		if path == "" || strings.HasSuffix(read, "namespace") {
			return read
		}
		return strings.Replace(read, ".", "."+path+".", 1)
	})
}

// mapStrings changes every key and string of a document, in a copy.
func mapStrings(content any, change func(string) string) any {
	switch content := content.(type) {
	case string:
		return change(content)
	case []any:
		return append([]any{}, each(content, func(item any) any { return mapStrings(item, change) })...)
	case map[string]any:
		changed := map[string]any{}
		for key, inner := range content {
			changed[change(key)] = mapStrings(inner, change)
		}
		return changed
	}
	return content
}

func (w workloads) copyRule(content map[string]any) map[string]any {
	rule, _ := mapStrings(content, func(text string) string { return inTemplate(text, w.path) }).(map[string]any)
	wrap := func(pattern any) any { return object.Set(object.Map{}, w.path, pattern) }
	for _, key := range []string{"match", "exclude"} {
		filters := object.Child(rule, key)
		for _, f := range slices.Concat([]object.Map{filters}, object.Children(filters, "any"), object.Children(filters, "all")) {
			if slices.ContainsFunc(object.List(f, "resources.kinds"), func(kind any) bool { text, _ := kind.(string); return isPod(text) }) {
				object.Child(f, "resources")["kinds"] = each(w.selectors(), func(kind string) any { return kind })
			} else if key == "match" && object.Has(f, "resources.kinds") && len(object.Children(filters, "any")) > 0 {
				clear(f) // The rule itself covers that alternative.
			}
		}
	}
	if validate := object.Child(rule, "validate"); validate["pattern"] != nil {
		validate["pattern"] = wrap(validate["pattern"])
	} else if validate["anyPattern"] != nil {
		validate["anyPattern"] = each(object.List(validate, "anyPattern"), wrap)
	}
	for changes := []object.Map{object.Child(rule, "mutate")}; len(changes) > 0; changes = append(changes[1:], object.Children(changes[0], "foreach")...) {
		if overlay := changes[0]["patchStrategicMerge"]; overlay != nil {
			changes[0]["patchStrategicMerge"] = wrap(overlay)
		}
	}
	return rule
}
