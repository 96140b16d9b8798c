package library

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/policies"
)

// Site is what differs from one cluster to the next. The zero value leaves the files as they are.
type Site struct {
	// Namespace holds the params.
	Namespace string
	// Action is Deny, Warn or Audit. The last two are a trial, in which no policy denies or changes anything.
	Action string
	// Actions replace it for some policies or sets. Here, restricted does not include baseline.
	Actions map[string]string
	// Exempt are the namespaces that the bindings leave out, beside kube-system.
	Exempt []string
	// Params replace the defaults, by policy and then by key.
	Params map[string]map[string]string
}

// Rendered is YAML documents, each of which starts with a separator.
type Rendered struct {
	// Params are ConfigMaps. Apply them first: without its own, a validating policy refuses requests in kube-apiserver.
	Params string
	// Policies are the policies and their bindings.
	Policies string
}

// Render fits entries to a site. It edits their text, so that the comments stay.
// The chart's templates/library.yaml makes the same edits.
func Render(entries []Entry, site Site) (Rendered, error) {
	site.Namespace, site.Action = cmp.Or(site.Namespace, "celgate-system"), cmp.Or(site.Action, "Deny")
	if err := errors.Join(site.check(entries), site.checkParams(entries)); err != nil {
		return Rendered{}, err
	}
	exempt := "kube-system"
	for _, namespace := range site.Exempt {
		exempt += ", " + strconv.Quote(namespace)
	}
	fit := strings.NewReplacer(
		"namespace: celgate-system", "namespace: "+strconv.Quote(site.Namespace),
		"values: [kube-system]", "values: ["+exempt+"]",
	)
	var rendered Rendered
	for _, entry := range entries {
		policy, binding, _ := strings.Cut(fit.Replace(entry.policyText), "\n"+separator)
		if action := site.ActionFor(entry); action != "Deny" {
			policy, binding = onTrial(policy, entry), strings.Replace(binding, "validationActions: [Deny]", "validationActions: ["+action+"]", 1)
		}
		if entry.paramsText != "" {
			binding = withDefaultParams(binding, entry, site.Params[entry.Name])
			rendered.Params += separator + withValues(fit.Replace(entry.paramsText), site.Params[entry.Name])
		}
		rendered.Policies += separator + policy + "\n" + separator + binding
	}
	return rendered, nil
}

// onTrial keeps a policy from doing harm where its binding's action does not: by mutating, or by an error in its params.
func onTrial(policy string, entry Entry) string {
	if entry.Mutates() {
		return strings.Replace(policy, "  annotations:\n", "  annotations:\n    "+policies.ObserveAnnotation+": \"true\"\n", 1)
	}
	return strings.Replace(policy, "  paramKind:", "  failurePolicy: Ignore\n  paramKind:", 1)
}

// withDefaultParams has celgate go on with the installed values while the ConfigMap is missing,
// which it is for a moment whenever the two are applied or removed together.
func withDefaultParams(binding string, entry Entry, given map[string]string) string {
	values := maps.Clone(entry.Params)
	maps.Copy(values, given)
	params, _ := json.Marshal(map[string]any{"data": values}) // Encoding strings cannot fail.
	quoted := "'" + strings.ReplaceAll(string(params), "'", "''") + "'"
	return strings.Replace(binding, "\nspec:\n", "\n  annotations:\n    "+policies.DefaultParamsAnnotation+": "+quoted+"\nspec:\n", 1)
}

func withValues(configMap string, values map[string]string) string {
	head, data, _ := strings.Cut(configMap, "\ndata:\n")
	for key, value := range values {
		line := regexp.MustCompile(`(?m)^  ` + regexp.QuoteMeta(key) + `: .*$`)
		data = line.ReplaceAllLiteralString(data, "  "+key+": "+strconv.Quote(value))
	}
	return head + "\ndata:\n" + data
}

// ActionFor gives an entry's own action, or else that of its set, or else the general one.
func (s Site) ActionFor(entry Entry) string {
	return cmp.Or(s.Actions[entry.Name], s.Actions[entry.Set], s.Action, "Deny")
}

func (s Site) check(entries []Entry) error {
	for _, action := range append(slices.Sorted(maps.Values(s.Actions)), s.Action) {
		if !slices.Contains([]string{"Deny", "Warn", "Audit"}, action) {
			return fmt.Errorf("the action is %q, and must be Deny, Warn or Audit", action)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Actions)) {
		if !slices.ContainsFunc(entries, func(e Entry) bool { return e.Name == name || e.Set == name }) {
			return fmt.Errorf("an action is given for %q, but no chosen policy or set has that name", name)
		}
	}
	for _, namespace := range append([]string{s.Namespace}, s.Exempt...) {
		if validation.IsDNS1123Label(namespace) != nil {
			return fmt.Errorf("%q cannot be the name of a namespace", namespace)
		}
	}
	return nil
}

func (s Site) checkParams(entries []Entry) error {
	var known []string
	var faults []error
	for _, entry := range entries {
		for _, key := range slices.Sorted(maps.Keys(entry.Params)) {
			known = append(known, entry.Name+"."+key)
			value, given := s.Params[entry.Name][key]
			if value == "" && (given || entry.Params[key] == "") {
				faults = append(faults, fmt.Errorf("the param %s.%s needs a value", entry.Name, key))
			}
		}
	}
	for _, policy := range slices.Sorted(maps.Keys(s.Params)) {
		for _, key := range slices.Sorted(maps.Keys(s.Params[policy])) {
			if name := policy + "." + key; !slices.Contains(known, name) {
				faults = append(faults, fmt.Errorf("the chosen policies have no param %s%s", name, policies.Suggest(name, known)))
			}
		}
	}
	return errors.Join(faults...)
}
