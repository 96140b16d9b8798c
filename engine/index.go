package engine

import (
	"errors"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/celgate/celgate/cel/values"
)

// labelIndex finds the bindings or exceptions that a request's labels may select, without looking at the others.
// A binding is filed under one label that its own or its policy's selectors require, or else under its resourceNames.
type labelIndex struct {
	all, unfiled        []int
	namespaces, objects labelFiles
	names               map[string][]int
}

// labelFiles is by key.
type labelFiles map[string]*labelFile

type labelFile struct {
	byValue  map[string][]int
	anyValue []int
}

// add files the next entry, which must pass all of some matchers.
func (x *labelIndex) add(matchers ...*matcher) {
	if x.all == nil {
		x.namespaces, x.objects, x.names = labelFiles{}, labelFiles{}, map[string][]int{}
	}
	i := len(x.all)
	x.all = append(x.all, i)
	if !slices.ContainsFunc(matchers, func(m *matcher) bool {
		return x.objects.file(i, m.objects) || x.namespaces.file(i, m.namespaces) || x.fileByName(i, m)
	}) {
		x.unfiled = append(x.unfiled, i)
	}
}

func (x *labelIndex) fileByName(entry int, m *matcher) bool {
	if m.never() || slices.ContainsFunc(m.clauses, func(c clause) bool { return !c.skips && len(c.names) == 0 }) {
		return false
	}
	for _, c := range m.clauses {
		for _, name := range c.names {
			x.names[name] = append(x.names[name], entry)
		}
	}
	return true
}

func (files labelFiles) file(binding int, s selector) bool {
	for _, q := range s {
		if op := q.Operator(); op != selection.In && op != selection.Equals && op != selection.Exists {
			continue
		}
		file := files[q.Key()]
		if file == nil {
			file = &labelFile{byValue: map[string][]int{}}
			files[q.Key()] = file
		}
		if q.Operator() == selection.Exists {
			file.anyValue = append(file.anyValue, binding)
		}
		for _, value := range q.ValuesUnsorted() {
			file.byValue[value] = append(file.byValue[value], binding)
		}
		return true
	}
	return false
}

// rare tells for each binding whether it is filed, and only under labels that few others are.
func (x *labelIndex) rare() []bool {
	const few = 3
	rare := slices.Repeat([]bool{true}, len(x.all))
	common := func(bindings []int, always bool) {
		for _, i := range bindings {
			rare[i] = rare[i] && !always && len(bindings) <= few
		}
	}
	common(x.unfiled, true)
	for _, bindings := range x.names {
		common(bindings, false)
	}
	for _, files := range []labelFiles{x.namespaces, x.objects} {
		for _, file := range files {
			common(file.anyValue, false)
			for _, bindings := range file.byValue {
				common(bindings, false)
			}
		}
	}
	return rare
}

// find appends the bindings filed under some labels. It walks whichever has fewer keys.
func (files labelFiles) find(found []int, labels *values.Map) []int {
	if labels == nil {
		return found
	}
	if len(files) <= labels.Len() {
		for key, file := range files {
			found = file.find(found, labels.Field(key))
		}
		return found
	}
	for i := range labels.Len() {
		if file := values.LookUpKey(labels, i, files); file != nil {
			found = file.find(found, labels.ValueAt(i))
		}
	}
	return found
}

func (file *labelFile) find(found []int, value ref.Val) []int {
	if value == nil {
		return found
	}
	text, _ := value.(types.String)
	return append(append(found, file.anyValue...), file.byValue[string(text)]...)
}

// search returns, in order, the entries that the request's labels and name, or the names of some owners, may select.
// It may use buffer for them.
func (r *inputs) search(x *labelIndex, buffer *[]int, owners []owner) []int {
	if len(x.unfiled) == len(x.all) {
		return x.all
	}
	found := (*buffer)[:0]
	found = append(append(found, x.unfiled...), x.names[r.request.Name]...)
	for _, o := range owners {
		found = append(found, x.names[o.name]...)
	}
	if r.request.namespaced || len(x.namespaces) > 0 {
		labels, err := r.namespaceLabels()
		if err != nil && (len(x.namespaces) > 0 || !errors.Is(err, errUndefined)) {
			return x.all
		}
		found = x.namespaces.find(found, labels)
	}
	if len(x.objects) > 0 {
		found = x.objects.find(x.objects.find(found, labelsOf(r.object)), labelsOf(r.oldObject))
	}
	slices.Sort(found)
	*buffer = slices.Compact(found)
	return *buffer
}
