package migrate

import "fmt"

// iteration is what an entry of foreach has, in a validation and in a mutation.
type iteration struct {
	List          string         `json:"list"`
	Context       []contextEntry `json:"context"`
	Preconditions any            `json:"preconditions"`
}

// elements gives the list of a foreach. What is no list is a list of itself, and a null has no items.
func (t *translator) elements(source string) value {
	defer t.at(".list")()
	var list value
	required := t.requiring(func() { list = t.query(source, nil) })
	list = t.asList(list)
	list.valid = and(required, list.valid)
	return list
}

// enter starts the scope of one element, until the result is called. index may be the zero value if nothing reads it.
func (t *translator) enter(it iteration, element, index value) (leave func()) {
	outer := t.scope
	for _, suffix := range []string{"", fmt.Sprint(outer.depth)} {
		t.define("element"+suffix, func() value { return element })
		t.define("elementIndex"+suffix, func() value { return index })
	}
	t.scope.depth++
	t.loadContext(it.Context)
	return func() { t.scope = outer }
}

// indexed writes a list out, and reserves a variable for the index and one for the item.
func (t *translator) indexed(list value) (whole expr, index, item value, release func()) {
	whole = t.code(t.orEmpty(list))
	indexName, releaseIndex := t.bind("i")
	itemName, releaseItem := t.bind(singular(list.item().name))
	return whole, computed(shape{types: numberType}, atom(indexName)), computed(list.item(), atom(itemName)), func() {
		releaseItem()
		releaseIndex()
	}
}

func readsIndex(entry any) bool { return contains(entry, "elementIndex") }
