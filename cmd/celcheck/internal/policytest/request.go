package policytest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/celgate/celgate/cmd/celcheck/internal/merge"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// request is what the case asks of the cluster.
func (c *testCase) request() (request simulate.Request, err error) {
	request = simulate.Request{Operation: strings.ToUpper(c.Operation), Subresource: c.Subresource, Trace: engine.Reasons}
	request.User, request.DryRun = c.UserInfo, c.DryRun
	request.User.Username = cmp.Or(c.User, c.UserInfo.Username)
	if c.Groups != nil {
		request.User.Groups = c.Groups
	}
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
	return merge.Apply(objects[0].Content, patch)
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
func (c *testCase) world(beside []policies.Object, version policies.Version) (engine.World, error) {
	var own []policies.Object
	for i, given := range slices.Concat(c.Params, c.Objects) {
		objects, err := c.objects(given)
		if err != nil && i < len(c.Params) {
			return engine.World{}, fmt.Errorf("params: %w", err)
		} else if err != nil {
			return engine.World{}, fmt.Errorf("objects: %w", err)
		}
		own = append(own, objects...)
	}
	if metadata, defined := c.Namespace.(object.Map); defined {
		own = append(own, policies.Object{Content: object.Map{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, Position: c.position})
	}
	for _, name := range c.AbsentParams {
		if !slices.ContainsFunc(beside, func(o policies.Object) bool { return object.Name(o.Content) == name }) {
			return engine.World{}, fmt.Errorf("absentParams: no object beside the policies is named %q", name)
		}
	}
	kept := slices.DeleteFunc(slices.Clone(beside), func(o policies.Object) bool {
		isParam := o.Content["kind"] != "Namespace"
		return isParam && slices.Contains(c.AbsentParams, object.Name(o.Content)) || slices.ContainsFunc(own, func(other policies.Object) bool {
			return simulate.IdentityOf(o.Content, "") == simulate.IdentityOf(other.Content, "")
		})
	})
	world, err := simulate.Cluster{Objects: append(kept, own...), Version: version}.World()
	if c.Time != nil {
		world.Now = func() time.Time { return *c.Time }
	}
	return world, err
}
