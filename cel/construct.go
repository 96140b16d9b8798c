package cel

import (
	"fmt"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/celgate/celgate/cel/values"
)

var creationCosts = map[form]uint64{listForm: common.ListCreateBaseCost, mapForm: common.MapCreateBaseCost, structForm: common.StructCreateBaseCost}

// construct plans a list, map or struct literal.
func (b *builder) construct(s *syntax) term {
	c := &constructor{finish: b.finisher(s), cost: creationCosts[s.form]}
	r := recipe{name: fmt.Sprint("construct ", s.form, s.name, s.names), node: node{run: c.run}}
	literal := s.form != structForm
	for _, entry := range s.args {
		for i, part := range b.buildAll(entry.args) {
			optional := entry.optional && i == len(entry.args)-1
			c.parts, c.optional = append(c.parts, part), append(c.optional, optional)
			r.name += fmt.Sprint(" ", optional)
			literal = literal && part.literal
		}
	}
	r.operands = c.parts
	if literal {
		return b.asLiteral(b.add(r))
	}
	return b.add(r)
}

// constructor evaluates a literal's parts: its elements, its keys and values in turn, or its fields.
type constructor struct {
	parts    []term
	optional []bool
	cost     uint64
	finish   func(parts []ref.Val) ref.Val // An empty optional part is nil.
}

func (c *constructor) run(f *Frame) ref.Val {
	f.cost += c.cost
	parts := make([]ref.Val, len(c.parts))
	for i := range c.parts {
		var wrapped bool
		if c.optional[i] {
			parts[i], wrapped = c.parts[i].unwrap(f)
		} else {
			parts[i] = c.parts[i].eval(f)
		}
		if isError(parts[i]) {
			return parts[i]
		}
		if wrapped != c.optional[i] {
			panic(declined)
		}
	}
	return c.finish(parts)
}

func (b *builder) finisher(s *syntax) func([]ref.Val) ref.Val {
	switch s.form {
	case listForm:
		return func(parts []ref.Val) ref.Val {
			items := parts[:0]
			for _, part := range parts {
				if part != nil {
					items = append(items, part)
				}
			}
			return values.NewList(items)
		}
	case mapForm:
		return func(parts []ref.Val) ref.Val {
			entries := make(map[ref.Val]ref.Val, len(parts)/2)
			for i := 0; i < len(parts); i += 2 {
				put(entries, parts[i], parts[i+1])
			}
			return types.NewRefValMap(types.DefaultTypeAdapter, entries)
		}
	}
	provider := b.checker.env.CELTypeProvider()
	return func(parts []ref.Val) ref.Val {
		fields := make(map[string]ref.Val, len(parts))
		for i, name := range s.names {
			put(fields, name, parts[i])
		}
		return provider.NewValue(s.name, fields)
	}
}

func put[K comparable](entries map[K]ref.Val, key K, v ref.Val) {
	if v == nil {
		delete(entries, key)
	} else {
		entries[key] = v
	}
}
