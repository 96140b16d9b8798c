package policies

import (
	"crypto/sha256"

	"github.com/celgate/celgate/policies/manifest"
)

// Loader loads sources. Used again, it works only on the documents whose text has changed, and returns
// the same pointers for the others. The zero value is ready; it is not for concurrent use.
type Loader struct {
	// Stored compiles as for policies that were accepted earlier: with the newest CEL libraries.
	Stored bool
	// Old makes an update of each object that it has an earlier version of. A policy that is accepted
	// only because its broken matchConditions are unchanged cannot run: it gets a warning, and is left out.
	Old *Old
	// Version selects the CEL libraries of new expressions, and with Native the API versions. The default is the newest.
	Version Version
	// Native loads for kube-apiserver itself, and reports what only celgate understands.
	Native bool
	// Overlays allows two Found files in different folders to define one policy differently. The first counts.
	Overlays bool

	results map[cacheKey]cached
	placed  *placedDocuments
}

// Loaded is all that the sources hold. Its Set has the valid policies and bindings, even beside errors.
type Loaded struct {
	Set
	// Objects are the documents of all other kinds, such as params, Namespaces and CRDs.
	Objects []Object
	// Findings are in the order of the sources, then of their text.
	Findings []Finding
	// Checked counts the policies, bindings and webhook configurations, valid or not.
	Checked int

	// files hold the sources' text for a Locator. Keep a copy of the Set, not the Loaded, to let them go.
	files  []*file
	placed *placedDocuments
}

// Err lists the findings that are errors. It is nil when there are none.
func (l *Loaded) Err() error { return manifest.Errors(l.Findings) }

// Load reads, defaults, validates and compiles. Whatever is wrong becomes a Finding.
func (l *Loader) Load(sources []Source) *Loaded {
	results := &cache{previous: l.results, current: make(map[cacheKey]cached, len(l.results))}
	files := make([]*file, len(sources))
	for i, source := range sources {
		r := reader{results, settings{l.Stored, l.Native, l.Version, l.Old}, source.InConfigMap}
		files[i] = readFile(source, r.text)
		files[i].passOverStrays()
	}
	l.results = results.current

	refuseRepeatedNames(files, l.Overlays)
	l.placed = l.placed.next()
	loaded := collect(files)
	loaded.placed = l.placed
	return loaded
}

func collect(files []*file) *Loaded {
	loaded := &Loaded{files: files}
	var all []*Policy
	var bindings []*Binding
	var exceptions []*Exception
	var workloads []*WorkloadKind
	for _, f := range files {
		for _, e := range f.entries {
			if e.isAdmissionKind() {
				loaded.Checked++
			}
			switch {
			case e.exception != nil:
				exceptions = append(exceptions, e.exception)
			case e.workload != nil:
				workloads = append(workloads, e.workload)
			case e.policy != nil:
				all = append(all, e.policy)
			case e.binding != nil:
				bindings = append(bindings, e.binding)
			case e.content != nil:
				loaded.Objects = append(loaded.Objects, Object{Content: e.content, Position: f.Position(e.offset), Found: f.found})
			}
		}
		loaded.Findings = append(loaded.Findings, f.findings()...)
	}
	loaded.Set = NewSet(all, bindings, exceptions, workloads...)
	return loaded
}

// reader finds the contents of one source, or of one key of a ConfigMap within it.
type reader struct {
	cache *cache
	settings
	inConfigMap bool
}

// settings are the fields of a Loader that the verdict on an object depends on.
type settings struct {
	stored, native bool
	version        Version
	old            *Old
}

func (r reader) key(level cacheLevel, data []byte) cacheKey {
	return cacheKey{level: level, digest: sha256.Sum256(data), inConfigMap: r.inConfigMap, settings: r.settings}
}

func (r reader) text(text string) contents {
	return remember(r.cache, r.key(wholeText, []byte(text)), func() contents { return readDocuments(text, r.document) })
}

func (r reader) document(text string) contents {
	return remember(r.cache, r.key(oneDocument, []byte(text)), func() contents { return readManifests(text, r.manifest) })
}

func (r reader) manifest(m parsed, into *contents) {
	if err := m.checkKind(r.inConfigMap); err != nil {
		into.faults = append(into.faults, m.place(problem{Error: err})...)
		return
	}
	switch {
	case m.identity().isAdmissionKind():
		r.admissionObject(m, into)
	case m.isPolicyConfigMap():
		r.policyConfigMap(m, into)
	default:
		into.faults = append(into.faults, m.warnOfMissingLabel()...)
		e := m.entry()
		e.content = m.Content()
		into.entries = append(into.entries, e)
	}
}

// admissionObject remembers by value, so that an item of a List is not checked again when its neighbour changes.
func (r reader) admissionObject(m parsed, into *contents) {
	encoded := m.json()
	result := remember(r.cache, r.key(oneObject, encoded), func() checked { return check(m, encoded, r.settings) })
	e := m.entry()
	e.policy, e.binding, e.exception, e.workload = result.policy, result.binding, result.exception, result.workload
	into.entries = append(into.entries, e)
	into.faults = append(into.faults, m.place(result.problems...)...)
}
