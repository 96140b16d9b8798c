// Package bundle packs policies into the labelled ConfigMaps that celgate reads.
package bundle

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
	"github.com/celgate/celgate/policies/object"
)

const upstream, ours = "admissionregistration.k8s.io", "celgate.dev"

// prefixes start the name of a kind's ConfigMaps. None starts another, so no two objects get one name.
var prefixes = map[schema.GroupKind]string{
	{Group: upstream, Kind: "ValidatingAdmissionPolicy"}:        "validating-",
	{Group: upstream, Kind: "MutatingAdmissionPolicy"}:          "mutating-",
	{Group: upstream, Kind: "ValidatingAdmissionPolicyBinding"}: "binding-validating-",
	{Group: upstream, Kind: "MutatingAdmissionPolicyBinding"}:   "binding-mutating-",
	{Group: ours, Kind: "PolicyException"}:                      "exception-",
	{Group: ours, Kind: "WorkloadKind"}:                         "workload-",
	{Group: ours, Kind: "GeneratingPolicy"}:                     "generating-",
}

// Bundle is the ConfigMaps for some policies.
type Bundle struct {
	// YAML has the ConfigMaps in order of name. It is empty when there was nothing to bundle.
	YAML string
	// Notes say what the user must still do.
	Notes []string
}

type configMap struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   metadata
}

type metadata struct {
	Name, Namespace string
	Labels          map[string]string
}

// New bundles sources that have loaded without an error.
func New(sources []policies.Source, namespace string) (Bundle, error) {
	documents, err := readDocuments(sources)
	if err != nil {
		return Bundle{}, err
	}
	var b Bundle
	for _, d := range documents {
		if _, packed := prefixes[d.GroupVersionKind().GroupKind()]; !packed && !d.found && !policies.IsTest(policies.Object{Content: d.Object}) {
			b.Notes = append(b.Notes, LeftOut(d.Object))
		}
	}
	var out strings.Builder
	groups := group(documents)
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		switch size := sizeOf(groups[name]); {
		case size > corev1.MaxSecretSize:
			return Bundle{}, fmt.Errorf("ConfigMap %s would hold %d bytes, and the limit is 1 MiB: split the policy", name, size)
		case size > apivalidation.TotalAnnotationSizeLimitB/2: // kubectl copies the object, escaped, into an annotation.
			b.Notes = append(b.Notes, fmt.Sprintf("ConfigMap %s is large: use kubectl apply --server-side", name))
		}
		head, err := manifest.Marshal(configMap{"v1", "ConfigMap", metadata{name, namespace, map[string]string{policies.Label: "true"}}})
		if err != nil {
			return Bundle{}, err
		}
		out.WriteString("---\n" + head + "data:\n")
		for _, key := range slices.Sorted(maps.Keys(groups[name])) {
			out.WriteString(block(key, groups[name][key]))
		}
	}
	b.YAML = strings.TrimPrefix(out.String(), "---\n")
	return b, nil
}

var lineStart = regexp.MustCompile(`(?m)^.`)

// block writes an entry of data as a literal block. The YAML library would quote a text for one trailing space, a tab or an emoji.
func block(key, text string) string {
	header := "|"
	if strings.HasPrefix(text, " ") || strings.HasPrefix(text, "\t") {
		header += "2"
	}
	if strings.HasSuffix(text, "\n\n") {
		header += "+"
	} else if !strings.HasSuffix(text, "\n") {
		header += "-"
	}
	written := "  " + key + ": " + header + "\n" + lineStart.ReplaceAllString(strings.TrimSuffix(text, "\n"), "    $0") + "\n"
	if root, _, _ := yamldoc.Parse(written); root != nil && root.GetString(key) == text {
		return written
	}
	quoted, _ := json.Marshal(text) // A block cannot hold a control character.
	return "  " + key + ": " + string(quoted) + "\n"
}

// LeftOut is the note for an object that is no policy. New gives it only for those that were not Found.
func LeftOut(o map[string]any) string {
	return fmt.Sprintf("left out %s %q: if the policies need it, apply it as it is", o["kind"], object.Name(o))
}

// group gives the data of each ConfigMap, by its name. Every document has a key of its own.
func group(documents []document) map[string]map[string]string {
	groups := map[string]map[string]string{}
	var bindings []document
	for _, d := range documents {
		name, packed := configMapName(d.GroupVersionKind().GroupKind(), d.GetName())
		if packed && strings.HasSuffix(d.GetKind(), "Binding") {
			bindings = append(bindings, d)
		} else if packed {
			groups[name] = map[string]string{"policy.yaml": d.text}
		}
	}
	for _, d := range bindings {
		kind := d.GroupVersionKind().GroupKind()
		policy := object.Text(d.Object, "spec.policyName")
		name, _ := configMapName(schema.GroupKind{Group: kind.Group, Kind: strings.TrimSuffix(kind.Kind, "Binding")}, policy)
		// Under the name of a policy that is kept elsewhere, the binding would overwrite it.
		if groups[name] == nil {
			name, _ = configMapName(kind, d.GetName())
			groups[name] = map[string]string{}
		}
		key := object.ShortenName("binding-"+d.GetName(), validation.DNS1123SubdomainMaxLength-len(".yaml")) + ".yaml"
		groups[name][key] = d.text
	}
	return groups
}

func configMapName(kind schema.GroupKind, name string) (_ string, packed bool) {
	prefix, packed := prefixes[kind]
	return object.ShortenName(prefix+name, validation.DNS1123SubdomainMaxLength), packed
}

func sizeOf(data map[string]string) (size int) {
	for _, text := range data {
		size += len(text)
	}
	return size
}
