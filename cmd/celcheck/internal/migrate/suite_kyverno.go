package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/celgate/celgate/policies/object"
)

// kyvernoTest is a kyverno-test.yaml with the files that it names.
type kyvernoTest struct {
	suite
	conversions        []*conversion
	resources, cluster []object.Map
	values, user       object.Map
}

func (t *tester) kyvernoSuite(s suite) error {
	k := kyvernoTest{suite: s, conversions: t.in(s.policyPaths()), values: object.Child(s.content, "values")}
	var errs []error
	read := func(keys ...string) []object.Map {
		documents, err := s.read(s.content, keys...)
		errs = append(errs, err)
		return documents
	}
	k.resources, k.cluster = read("resources"), read("paramResources")
	for _, file := range read("context", "clusterResources") {
		k.cluster = append(k.cluster, object.Children(file, "spec.resources")...)
	}
	for _, file := range read("variables") {
		k.values = file
	}
	for _, file := range read("userinfo") {
		k.user = file
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, result := range object.Children(s.content, "results") {
		tested := k.tested(result)
		if len(tested) == 0 {
			continue // What was left out has its own error.
		}
		for _, resource := range k.resourcesOf(result) {
			testCase, err := t.kyvernoCase(&k, result, tested, resource)
			if err != nil {
				t.skip(s, err.Error())
				continue
			}
			t.add(s, k.withExceptions(tested), testCase)
		}
	}
	return nil
}

// tested gives the policies that a result is about. Kyverno compares a patched object after the mutations of its policy and of those before it.
func (k *kyvernoTest) tested(result object.Map) []*conversion {
	rule := strings.TrimPrefix(strings.TrimPrefix(object.Text(result, "rule"), "autogen-cronjob-"), "autogen-")
	own := slices.DeleteFunc(slices.Clone(k.conversions), func(c *conversion) bool {
		return c.exception != nil || c.source.GetName() != path.Base(object.Text(result, "policy")) || rule != "" && c.rule != "" && c.rule != rule
	})
	if len(own) > 0 && own[0].mutating != nil {
		end := slices.Index(k.conversions, own[0])
		for end < len(k.conversions) && k.conversions[end].source == own[0].source {
			end++
		}
		// The first of the list names the test.
		own = append(own, slices.DeleteFunc(slices.Clone(k.conversions[:end]), func(c *conversion) bool { return c.mutating == nil || slices.Contains(own, c) })...)
	}
	if slices.ContainsFunc(own, func(c *conversion) bool { return !isWritten(c) }) {
		return nil
	}
	return own
}

func (k *kyvernoTest) withExceptions(tested []*conversion) []*conversion {
	return slices.Concat(tested, slices.DeleteFunc(slices.Clone(k.conversions), func(e *conversion) bool {
		return e.exception == nil || !isWritten(e) || !slices.ContainsFunc(tested, func(c *conversion) bool { return slices.Contains(e.exception.PolicyNames, c.name) })
	}))
}

func (k *kyvernoTest) resourcesOf(result object.Map) []object.Map {
	names := object.List(result, "resources")
	if name := object.Text(result, "resource"); name != "" {
		names = []any{strings.TrimPrefix(object.Text(result, "namespace")+"/"+name, "/")}
	}
	return slices.DeleteFunc(slices.Clone(k.resources), func(o object.Map) bool {
		isNamed := names == nil || slices.Contains(names, any(object.Name(o))) || slices.Contains(names, any(cmp.Or(object.Namespace(o), "default")+"/"+object.Name(o)))
		return !isNamed || result["kind"] != nil && o["kind"] != path.Base(object.Text(result, "kind"))
	})
}

func (t *tester) kyvernoCase(k *kyvernoTest, result object.Map, tested []*conversion, resource object.Map) (object.Map, error) {
	testCase := object.Map{"name": object.Describe(resource), "object": resource, "expect": admitted}
	if rule := object.Text(result, "rule"); len(tested) > 1 && tested[0].mutating != nil && rule != "" {
		testCase["name"] = rule + ": " + object.Describe(resource)
	}
	outcome := cmp.Or(object.Text(result, "result"), object.Text(result, "status"))
	wanted, err := k.read(result, "patchedResources", "patchedResource", "generatedResource")
	switch {
	case err != nil:
		return nil, err
	case outcome == "error" || outcome == "fail" && tested[0].validating == nil:
		return nil, errors.New("they expect Kyverno to end in an error, or to give another object than the one named")
	case outcome == "fail" || outcome == "warn":
		testCase["expect"] = failure(tested[0])
	case tested[0].generating != nil && outcome == "pass":
		testCase["expect"] = "generated"
		if len(wanted) == 1 && len(tested) == 1 && len(tested[0].generating) == 1 {
			part := object.Remove(wanted[0], "metadata.creationTimestamp")
			if tested[0].generating[0].Object == nil {
				part = object.Pick(part, "kind", "metadata") // A test does not see the data of a copy.
			}
			testCase["generates"] = []any{part}
		}
	case tested[0].mutating != nil:
		i := slices.IndexFunc(wanted, func(o object.Map) bool {
			return object.Name(o) == object.Name(resource) && o["kind"] == resource["kind"]
		})
		isOneRule := !slices.ContainsFunc(tested, func(c *conversion) bool { return c.source != tested[0].source || c.rule != tested[0].rule })
		switch {
		case i >= 0 && outcome == "pass":
			testCase["expect"], testCase["result"] = append([]any{"patched"}, admitted...), wanted[i]
		case outcome == "pass":
			testCase["expect"] = []any{"patched", "allowed"}
		case !isOneRule:
			return nil, errors.New("they expect one of several mutations to be skipped")
		}
	}
	if operation := object.Text(result, "operation"); operation != "" {
		testCase["operation"] = operation
	}
	return testCase, t.addSurroundings(k, tested, resource, testCase)
}

// addSurroundings gives a case the user, the namespace and the objects that the test's values stand for.
func (t *tester) addSurroundings(k *kyvernoTest, tested []*conversion, resource, testCase object.Map) error {
	if k.user["roles"] != nil || k.user["clusterRoles"] != nil {
		if strings.Contains(tested[0].text, "rolebindings") {
			return errors.New("they give the user's roles, and not the bindings")
		}
	}
	if user := object.Child(k.user, "userInfo"); user != nil {
		testCase["userInfo"] = user
	}
	namespace := cmp.Or(object.Namespace(resource), "default")
	if kind := t.registry.Find(object.Kind(resource)); kind != nil && kind.Namespaced && strings.Contains(tested[0].text, "namespace") {
		testCase["namespace"] = object.Map{"name": namespace}
		for _, known := range slices.Concat(object.Children(k.values, "namespaceSelector"), object.Children(k.values, "namespaces"), k.cluster, k.resources) {
			if known["name"] == namespace {
				testCase["namespace"] = known
			} else if object.Name(known) == namespace && cmp.Or(known["kind"], any("Namespace")) == "Namespace" {
				testCase["namespace"] = object.Pick(object.Child(known, "metadata"), "name", "labels", "annotations")
			}
		}
	}
	cluster := slices.Clone(k.cluster)
	mocks := k.mockedValues(tested[0], resource)
	for _, key := range slices.Sorted(maps.Keys(mocks)) {
		entry, dataKey, _ := strings.Cut(key, ".data.")
		switch configMap := tested[0].configMapNamed(entry); {
		case key == "request.operation":
			testCase["operation"] = mocks[key]
		case key == "request.namespace" && mocks[key] == namespace:
		case strings.HasPrefix(key, "request.object.") && object.Get(resource, strings.TrimPrefix(key, "request.object.")) == mocks[key]:
		case configMap != nil && dataKey != "":
			i := slices.IndexFunc(cluster, func(o object.Map) bool { return object.Describe(o) == object.Describe(configMap) })
			if i < 0 {
				i, cluster = len(cluster), append(cluster, configMap)
			}
			cluster[i] = object.SetKeys(cluster[i], "data", object.Map{strings.Trim(dataKey, `"`): fmt.Sprint(mocks[key])})
		default:
			return fmt.Errorf("they set the variable %s, where a PolicyTest needs the object that it comes from", key)
		}
	}
	if len(cluster) > 0 {
		testCase["objects"] = each(cluster, func(o object.Map) any { return o })
	}
	return nil
}

// mockedValues are the variables that the test sets for a rule and an object.
func (k *kyvernoTest) mockedValues(c *conversion, resource object.Map) object.Map {
	mocks := object.Map{}
	maps.Copy(mocks, object.Child(k.values, "globalValues"))
	policy := object.Named(object.Children(k.values, "policies"), c.source.GetName())
	rule := object.Named(object.Children(policy, "rules"), c.rule)
	maps.Copy(mocks, object.Child(rule, "values"))
	maps.Copy(mocks, object.Child(rule, "foreachValues"))
	maps.Copy(mocks, object.Child(object.Named(object.Children(policy, "resources"), object.Name(resource)), "values"))
	return mocks
}

// configMapNamed gives, without its data, the ConfigMap that an entry of a rule's context names.
func (c *conversion) configMapNamed(entry string) object.Map {
	rule := object.Named(object.Children(c.source.Object, "spec.rules"), c.rule)
	named := object.Child(object.Named(object.Children(rule, "context"), entry), "configMap")
	if named == nil || contains(named, "{{") {
		return nil
	}
	return object.Map{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object.Fill(named, "namespace", "default")}
}
