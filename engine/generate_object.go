package engine

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

const expressionsPerTemplate = 3

func templateExpressions(templates []policies.Template) (expressions []*cel.Expression) {
	for _, t := range templates {
		expressions = append(expressions, t.NameExpression, t.Data, t.Object)
	}
	return expressions
}

func grantsAccess(made map[string]any, t policies.Template) bool {
	return object.Kind(made).Group == rbacv1.GroupName || (t.Kind == "Secret" && t.CopyFrom != "")
}

// nameProblems follows each kind's own rule: a RoleBinding's name may have a colon, for one.
func nameProblems(kind *kinds.Kind, name string) []string {
	if kind.Group == rbacv1.GroupName && name != "" {
		return content.IsPathSegmentName(name)
	}
	return apivalidation.NameIsDNSSubdomain(name, false)
}

// fillTemplate takes the values of templateExpressions.
func fillTemplate(t policies.Template, results []ref.Val) (map[string]any, error) {
	var plain [expressionsPerTemplate]any
	for i, e := range templateExpressions([]policies.Template{t}) {
		if e == nil {
			continue
		}
		if types.IsError(results[i]) {
			return nil, errors.New(e.Failure(results[i]))
		}
		var err error
		if plain[i], err = values.JSON(results[i]); err != nil {
			return nil, fmt.Errorf("the value of '%s' is not JSON: %w", e.Source, err)
		}
	}
	if t.Object != nil {
		made, _ := plain[2].(map[string]any)
		return made, nil
	}
	name := any(t.Name)
	if t.NameExpression != nil {
		name = plain[0]
	}
	made := map[string]any{"apiVersion": "v1", "kind": t.Kind, "metadata": map[string]any{"name": name}}
	if t.Data == nil {
		return made, nil
	}
	data, ok := plain[1].(map[string]any)
	if !ok {
		return nil, errors.New("dataExpression must give a map of strings")
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if text, ok := data[key].(string); !ok {
			return nil, fmt.Errorf("dataExpression must give a map of strings, but the value of %q is not one", key)
		} else if t.Kind == "Secret" {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	made["data"] = data
	return made, nil
}

// completeGenerated checks a generated object, and gives it its namespace and celgate's marks.
func completeGenerated(kind *kinds.Kind, made object.Map, policy string, trigger *unstructured.Unstructured, namespace string) (object.Map, error) {
	decoded, unknown, err := kind.Decode(made)
	if err != nil {
		return nil, err
	}
	if IsExclusive(kind.GroupVersionResource()) { // Elsewhere a default would claim a field that is a controller's, such as replicas.
		made = decoded
	}
	name, given := object.Name(made), object.Namespace(made)
	switch problems := nameProblems(kind, name); {
	case unknown != nil:
		return nil, fmt.Errorf("a %s has no field %s", kind.Kind, strings.Join(unknown, ", "))
	case problems != nil:
		return nil, fmt.Errorf("%q cannot name a %s: %s", name, kind.Kind, problems[0])
	case namespace == "":
		return nil, errors.New("the trigger has no namespace to put the object in")
	case given != "" && given != namespace:
		return nil, fmt.Errorf("the object must go into the trigger's namespace, not %q", given)
	}
	return object.Set(object.Remove(made, "status"), "metadata", object.Map{
		"name": name, "namespace": namespace,
		"labels":          object.SetKey(object.Child(made, "metadata.labels"), GeneratedLabel, "true"),
		"annotations":     object.SetKey(object.Child(made, annotationsPath), GeneratedByAnnotation, policy),
		"ownerReferences": []any{object.Map{"apiVersion": trigger.GetAPIVersion(), "kind": trigger.GetKind(), "name": trigger.GetName(), "uid": string(trigger.GetUID())}},
	}), nil
}
