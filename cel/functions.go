package cel

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/types"
)

// Function is one way to call a function or a macro.
type Function struct {
	Name, Signature, Description string
	// Receiver is nil for a function that is no method, and dyn for a macro that is one.
	Receiver *types.Type
}

// Functions lists, in order of name, what a new expression may call in a version of Kubernetes, with or without celgate's extensions.
func Functions(v Version, extended bool) []Function {
	d := dialect{patches: true, extended: extended, version: Version(v.Minor())}
	list, _ := functionLists.LoadOrStore(d, sync.OnceValue(func() []Function { return listFunctions(d) }))
	return list.(func() []Function)()
}

var functionLists sync.Map // It maps a dialect to a func() []Function.

func listFunctions(d dialect) (all []Function) {
	c, err := checkerFor(d)
	if err != nil {
		return nil // Compiling reports it.
	}
	declared := c.env.Functions()
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if !unicode.IsLetter(rune(name[0])) || strings.Contains(name, "@") || declared[name].IsDeclarationDisabled() || laterFunctions[name] > d.version {
			continue
		}
		documented := declared[name].Documentation()
		for i, overload := range declared[name].OverloadDecls() {
			f := Function{Name: name, Signature: documented.Children[i].Signature, Description: documented.Description}
			if overload.IsMemberFunction() {
				f.Receiver = overload.ArgTypes()[0]
			}
			all = append(all, f)
		}
	}
	for _, macro := range c.env.Macros() {
		f := Function{Name: macro.Function(), Signature: macro.Function() + "(...)"}
		if documented, ok := macro.(common.Documentor); ok {
			f.Description = documented.Documentation().Description
		}
		if macro.IsReceiverStyle() {
			f.Receiver = types.DynType
		}
		all = append(all, f)
	}
	slices.SortStableFunc(all, func(a, b Function) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
