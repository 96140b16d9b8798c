package policies

// Object is a document as it was written, with no defaults.
type Object struct {
	// Content is unstructured JSON, with int64 and float64 numbers. A Loader returns the same map
	// for as long as the document is unchanged, so copy it before changing it.
	Content  map[string]any
	Position Position
}

// ReadObjects reads manifests of any kind, and the items of Lists, without judging them as policies.
func ReadObjects(sources []Source) ([]Object, []Finding) {
	var files []*file
	for _, source := range sources {
		files = append(files, readFile(source, func(text string) contents { return readText(text, addPlainObject) }))
	}
	loaded := collect(files)
	return loaded.Objects, loaded.Findings
}

func addPlainObject(m manifest, into *contents) {
	e := m.entry()
	e.content = m.content()
	into.entries = append(into.entries, e)
}
