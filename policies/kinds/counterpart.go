package kinds

import "github.com/celgate/celgate/policies/object"

// editChanged changes the items of a list that are not also items of old, wherever they have moved.
// change gets the old item that one was probably made from. A wrong guess only costs time.
func editChanged(old, items []any, change func(i int, old, item any) any) []any {
	edited := object.ListEdit{Items: items}
	// next follows insertions and removals, so that a long list is not searched for each item.
	next := 0
	for i, item := range items {
		at := counterpart(old, item, next)
		if at < 0 {
			edited.Set(i, change(i, nil, item))
			continue
		}
		next = at + 1
		if !object.Same(old[at], item) {
			edited.Set(i, change(i, old[at], item))
		}
	}
	return edited.Items
}

// searchLimit keeps a wholly rewritten long list from costing the square of its length.
const searchLimit = 64

// counterpart finds the item in old, or one of the same name, looking from start and then around. Else it gives -1.
func counterpart(old []any, item any, start int) int {
	name := object.NameOf(item)
	for step := range min(len(old), searchLimit) {
		at := (start + step) % len(old)
		if object.Same(old[at], item) || name != "" && name == object.NameOf(old[at]) {
			return at
		}
	}
	if name == "" && start < len(old) {
		return start
	}
	return -1
}
