package migrate

import (
	"cmp"
	"slices"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
)

// contextEntry gives a name to data from the request or the cluster.
type contextEntry struct {
	Name     string `json:"name"`
	Variable *struct {
		Value    any    `json:"value"`
		JMESPath string `json:"jmesPath"`
		Default  any    `json:"default"`
	} `json:"variable"`
	ConfigMap *struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"configMap"`
	APICall *struct {
		URLPath  string `json:"urlPath"`
		JMESPath string `json:"jmesPath"`
		Default  any    `json:"default"`
		Method   string `json:"method"`
		Data     any    `json:"data"`
		Service  any    `json:"service"`
	} `json:"apiCall"`
	ImageRegistry   any `json:"imageRegistry"`
	GlobalReference any `json:"globalReference"`
}

// loadContext defines the entries' names. As in Kyverno, an entry is evaluated, and can fail, only where it is read.
func (t *translator) loadContext(entries []contextEntry) {
	for i, entry := range entries {
		leave := t.at(".context[%d]", i)
		scope, place := t.scope, t.place
		leave()
		load := sync.OnceValues(func() (v value, required expr) {
			outerScope, outerPlace := t.scope, t.place
			t.scope, t.place = scope, place
			required = t.requiring(func() { v = t.entryValue(entry) })
			t.scope, t.place = outerScope, outerPlace
			return t.nameValue(entry.Name, v), required
		})
		t.define(entry.Name, func() value {
			v, required := load()
			t.required = and(t.required, required)
			return v
		})
	}
}

// nameValue makes a CEL variable of a value, unless what is known about its parts would be lost.
func (t *translator) nameValue(name string, v value) value {
	if v.isConstant || v.inline || !v.amount.isTrue() || v.choice != nil && v.types&(v.types-1) != 0 || v.fields != nil {
		return v
	}
	if code := t.code(v); code.text != "params" && code.text != "namespaceObject" {
		return value{shape: v.shape, code: t.named(name, code), present: v.present, total: v.total}
	}
	return v
}

func (t *translator) entryValue(entry contextEntry) value {
	switch {
	case entry.Variable != nil:
		return t.contextVariable(entry.Variable.Value, entry.Variable.JMESPath, entry.Variable.Default)
	case entry.ConfigMap != nil:
		return t.configMap(t.substitute(entry.ConfigMap.Namespace), t.substitute(entry.ConfigMap.Name))
	case entry.APICall == nil && entry.ImageRegistry != nil:
		return t.refuse("it reads data from an image registry, and CEL has no network")
	case entry.APICall == nil:
		return t.unsupported("a globalReference")
	case entry.APICall.Service != nil || cmp.Or(entry.APICall.Method, "GET") != "GET":
		return t.refuse("its apiCall is not a GET from the cluster, and CEL has no network")
	}
	answer := t.apiCall(t.markText(entry.APICall.URLPath), entry.APICall.Default)
	if entry.APICall.JMESPath == "" {
		return answer
	}
	if !answer.inline {
		answer = t.nameValue(entry.Name+"_"+answer.name, answer)
	}
	return t.demandFound(t.markedQuery(t.markText(entry.APICall.JMESPath), &answer))
}

func (t *translator) contextVariable(written any, path string, fallback any) value {
	path, otherwise := t.markText(path), t.substitute(fallback)
	v := t.substitute(written)
	switch {
	case path != "" && written != nil:
		v = t.markedQuery(path, &v)
		v = t.either(and(v.valid, v.found), v.settled(), otherwise)
	case path != "":
		v = t.narrow(t.markedQuery(path, nil), notNull)
		if t.same(v.empty(), otherwise) && v.valid.isTrue() {
			v = t.orEmpty(v)
		} else {
			v = t.either(and(v.valid, v.present), v.bare(), otherwise)
		}
	case written == nil:
		v = otherwise
	}
	v = t.narrow(v, notNull)
	t.required = and(t.required, v.present)
	return v.bare()
}

var (
	configMaps = corev1.SchemeGroupVersion.WithResource("configmaps")
	namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")
)

// configMap gives the rule's params if they are free, since kube-apiserver has those too, and otherwise a lookup.
func (t *translator) configMap(namespace, name value) value {
	if text, isKnown := namespace.text(); isKnown && text == "" {
		namespace = constant(cmp.Or(t.namespace, "default"))
	}
	if t.namespace != "" && !t.same(namespace, constant(t.namespace)) {
		return t.refuse("a namespaced policy may read only the ConfigMaps of its own namespace")
	}
	wanted := v1.ParamRef{}
	wanted.Name, _ = name.text()
	wanted.Namespace, _ = namespace.text()
	isOwnNamespace := t.isNamespaced() && slices.Contains(ownNamespace, t.code(namespace).text)
	if t.mayUseParams && wanted.Name != "" && (wanted.Namespace != "" || isOwnNamespace) && (t.paramRef == nil || *t.paramRef == wanted) {
		t.paramRef = &wanted
		return computed(t.storedShape(configMaps), atom("params"))
	}
	return t.get(configMaps, namespace, name)
}
