package policytest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// request is what the case asks of the cluster.
func (c *testCase) request() (request simulate.Request, err error) {
	request = simulate.Request{Operation: strings.ToUpper(c.Operation), Subresource: c.Subresource, Trace: engine.Reasons}
	request.User.Username, request.User.Groups = c.User, c.Groups
	request.Namespace, _ = c.Namespace.(string)
	if metadata, defined := c.Namespace.(object.Map); defined {
		request.Namespace, _ = metadata["name"].(string)
	}
	if c.Namespace != nil && request.Namespace == "" {
		return request, errors.New("namespace: give a name, or a mapping with name and labels")
	}
	if request.Object, err = c.patchedObject(c.Object, c.Patch); err != nil {
		return request, fmt.Errorf("object: %w", err)
	}
	if request.Namespace != "" && simulate.IdentityOf(request.Object, request.Namespace).Namespace != request.Namespace {
		return request, fmt.Errorf("the object names another namespace than %q", request.Namespace)
	}
	old := c.OldObject
	if old == nil && (c.OldPatch != nil || request.Operation == "UPDATE" || simulate.IsUpdateSubresource(c.Subresource)) {
		old = c.Object
	}
	if old != nil {
		if request.OldObject, err = c.patchedObject(old, c.OldPatch); err != nil {
			return request, fmt.Errorf("oldObject: %w", err)
		}
	}
	return request, nil
}

func (c *testCase) patchedObject(given, patch any) (object.Map, error) {
	objects, err := c.objects(given)
	if err != nil {
		return nil, err
	}
	if len(objects) != 1 {
		return nil, fmt.Errorf("%s holds %d objects, not one", given, len(objects))
	}
	return applyPatch(objects[0].Content, patch)
}

// objects reads what is inline, or in the file that is named.
func (c *testCase) objects(given any) ([]policies.Object, error) {
	if path, named := given.(string); named {
		return policies.ReadManifests(nil, c.file.beside(path))
	}
	content, _ := given.(object.Map)
	if content["apiVersion"] == nil || content["kind"] == nil {
		return nil, errors.New("give the name of a file, or a mapping with apiVersion and kind")
	}
	return []policies.Object{{Content: content, Position: c.position}}, nil
}

// world holds the objects beside the policies, and the case's own, which replace those of the same name.
func (c *testCase) world(beside []policies.Object) (engine.World, error) {
	var own []policies.Object
	for _, given := range c.Params {
		params, err := c.objects(given)
		if err != nil {
			return engine.World{}, fmt.Errorf("params: %w", err)
		}
		own = append(own, params...)
	}
	if metadata, defined := c.Namespace.(object.Map); defined {
		own = append(own, policies.Object{Content: object.Map{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, Position: c.position})
	}
	kept := slices.DeleteFunc(slices.Clone(beside), func(o policies.Object) bool {
		return slices.ContainsFunc(own, func(other policies.Object) bool {
			return simulate.IdentityOf(o.Content, "") == simulate.IdentityOf(other.Content, "")
		})
	})
	return simulate.Files(append(kept, own...))
}
