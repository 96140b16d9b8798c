package lint

import "fmt"

// walkTemplates follows the entries of a generator. An object whose kind is constant is checked against that kind's schema.
func (w *walker) walkTemplates(present paths) {
	for i, t := range w.policy.Generate {
		prefix := "spec.generate[%d].secret."
		if t.Kind == "ConfigMap" {
			prefix = "spec.generate[%d].configMap."
		}
		if t.NameExpression != nil {
			w.keepRisks(w.walkField(prefix+"nameExpression", i, t.NameExpression).guardedBy(present))
		}
		if t.Data != nil {
			w.keepRisks(w.walkField(prefix+"dataExpression", i, t.Data).guardedBy(present))
		}
		if t.Object == nil {
			continue
		}
		object := w.walkField("spec.generate[%d].object.expression", i, t.Object)
		w.keepRisks(object.guardedBy(present))
		apiVersion, _ := object.entries["apiVersion"].text()
		if kind, known := object.entries["kind"].text(); known {
			w.scope = scope{expression: w.parsed[fmt.Sprintf("spec.generate[%d].object.expression", i)]}
			w.write(destination{path: kind, Type: w.catalog.typeOf(apiVersion, kind)}, entry{object.pure(), object.entries["kind"].at})
		}
	}
}
