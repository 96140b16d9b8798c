package migrate

import (
	"cmp"
	"slices"
)

var containerLists = []string{"containers", "initContainers", "ephemeralContainers"}

// images gives Kyverno's variable of that name, which has the parts of each container's image by the container's name.
func (t *translator) images() value {
	path, isKnown := t.podPath()
	if !isKnown {
		return t.unsupported("images in a rule for other kinds than Pods, or than workloads with their templates in one place")
	}
	pod := t.resourceValue(t.objectOrOld())
	for _, name := range append(path, "spec") {
		pod = t.field(pod, name)
	}
	lists := map[string]value{}
	for _, name := range containerLists {
		containers := t.field(pod.settled(), name)
		pairs := t.project(containers, func(container value) (expr, value) {
			return always, listValue([]value{t.field(container, "name"), t.imageParts(t.field(container, "image").bare().code)})
		})
		lists[name] = value{shape: shape{types: mapType, name: "images." + name, inline: true, nonEmpty: true}, entries: &pairs, present: containers.present, found: containers.present}
	}
	all := record(lists)
	all.inline = true
	return all
}

// podPath leads to the Pod, or the Pod template, if that is in the same place in all of the rule's kinds.
func (t *translator) podPath() (path []string, isKnown bool) {
	for i, k := range t.kinds {
		var own []string
		switch {
		case k == nil || k.Custom() || k.Kind != "Pod" && !slices.Contains(podControllers, k.Kind):
			return nil, false
		case k.Kind == "CronJob":
			own = []string{"spec", "jobTemplate", "spec", "template"}
		case k.Kind != "Pod":
			own = []string{"spec", "template"}
		}
		if i > 0 && !slices.Equal(own, path) {
			return nil, false
		}
		path = own
	}
	return path, true
}

// imageParts reads an image as Kyverno does, in CEL that kube-apiserver has too.
func (t *translator) imageParts(image expr) value {
	text := func(code expr) value { return computed(shape{types: stringType, plain: true, nonEmpty: true}, code) }
	optional := func(code, present expr) value {
		v := text(code)
		v.present, v.found = present, present
		return v
	}
	last := func(text expr, pattern string) expr { return text.call("find", quote(pattern)) }
	hasRegistry := image.call("matches", quote(`^([^/]*[.:A-Z][^/]*|localhost)/`))
	hasDigest := image.call("contains", quote("@"))
	tagged := image.call("split", quote("@")).index(atom("0"))
	hasTag := tagged.call("matches", quote(`:[^:/]+$`))

	registry := t.either(hasRegistry, text(image.call("split", quote("/")).index(atom("0"))), constant(cmp.Or(t.defaultRegistry, "docker.io")))
	path := last(ternary(hasRegistry, image.call("split", quote("/"), atom("2")).index(atom("1")), image), `^[^:@]+`)
	tag := ternary(hasTag, last(tagged, `[^:]+$`), quote("latest"))
	digest := last(image, `[^@]+$`)
	name := sum(t.code(registry), quote("/"), path)
	parts := record(map[string]value{
		"registry": registry, "path": text(path), "name": text(last(last(tagged, `[^/]+$`), `^[^:]+`)),
		"tag": optional(tag, or(hasTag, not(hasDigest))), "digest": optional(digest, hasDigest),
		"reference":        text(sum(name, ternary(hasDigest, sum(quote("@"), digest), sum(quote(":"), tag)))),
		"referenceWithTag": text(sum(name, quote(":"), ternary(or(hasTag, not(hasDigest)), tag, quote("")))),
	})
	parts.inline = true
	return parts
}
