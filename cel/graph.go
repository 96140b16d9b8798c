package cel

import (
	"context"
	"fmt"
	"math/bits"
	"strconv"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// A level is something that a value can depend on, from the slowest changing to the fastest.
const (
	requestLevel = iota
	paramsLevel
	firstLoopLevel // and one more for each loop inside it

	maxLoopDepth = 12
	levelCount   = firstLoopLevel + maxLoopDepth
)

// levels is a set of levels. A node that depends on none is a constant.
type levels uint16

func level(l int) levels        { return 1 << l }
func (s levels) innermost() int { return bits.Len16(uint16(s)) - 1 }

type evaluator func(*Frame) ref.Val

// node computes one subexpression for every policy that contains it.
type node struct {
	run      evaluator
	constant ref.Val // the value, when it is known beforehand
	path     *path   // set when the node is a selection
	id, uses int
	slot     int // the memo of a variable
	depends  levels
	boolean  bool // yields only bools and errors
	instant  bool // gains nothing from a memo
}

// term is one use of a node. Its cost is what Kubernetes would charge here beyond what the node meters,
// which is where the cost of everything folded away is kept.
type term struct {
	*node
	cost    uint64
	literal bool // cel-go would treat it as a constant too, which changes what it charges
}

func (t term) eval(f *Frame) ref.Val {
	f.cost += t.cost
	return t.run(f)
}

func (t term) plus(cost uint64) term { return term{node: t.node, cost: t.cost + cost} }

// Planner builds one graph from many expressions. Add all programs, call Finish, and then run them
// from any number of goroutines.
type Planner struct {
	nodes   map[string]term // by recipe
	memos   int
	scratch *Frame
}

// NewPlanner returns a planner with an empty graph.
func NewPlanner() *Planner {
	p := &Planner{nodes: map[string]term{}, scratch: &Frame{folding: true}}
	p.scratch.Begin(context.Background(), nil, 0)
	return p
}

// Finish frees what only planning needed.
func (p *Planner) Finish() { p.nodes, p.scratch = nil, nil }

// recipe describes a node. Two with the same name and operands are the same node.
type recipe struct {
	node
	name     string
	operands []term
	binds    levels // the level of a loop, whose operands after the first are inside it
}

// add returns the node for a recipe. Here the three general passes meet: a recipe seen before is shared,
// one that depends on nothing is folded, and one that is needed twice or outlives a loop's turn is memoised.
func (p *Planner) add(r recipe) term {
	key := []byte(r.name)
	for _, t := range r.operands {
		key = strconv.AppendInt(append(key, ' '), int64(t.id), 36)
		key = strconv.AppendUint(append(key, '+'), t.cost, 36)
	}
	if known, ok := p.nodes[string(key)]; ok {
		return known
	}
	n := r.node
	n.id = len(p.nodes)
	within := r.binds
	for i, t := range r.operands {
		within |= t.depends
		if i == 0 {
			n.depends |= t.depends
		} else {
			n.depends |= t.depends &^ r.binds
		}
	}
	t := term{node: &n}
	p.nodes[string(key)] = t
	if n.depends == 0 && n.constant == nil {
		if folded, ok := p.fold(&n); ok {
			p.nodes[string(key)] = folded
			return folded
		}
		n.depends = level(requestLevel)
	}
	for i, operand := range r.operands {
		inLoop := within.innermost() >= firstLoopLevel && (r.binds == 0 || i > 0)
		p.use(operand.node, inLoop && operand.depends.innermost() < within.innermost())
	}
	return t
}

// fold computes a node that depends on nothing. An error is a value like any other.
func (p *Planner) fold(n *node) (folded term, ok bool) {
	f := p.scratch
	f.reserve(p.memos)
	f.results, f.spent, f.overcounts = f.results[:0], 0, false
	if f.runRoots([]term{{node: n}}, celconfig.PerCallLimit) != nil || f.overcounts {
		return term{}, false
	}
	return p.constant(f.results[0]).plus(f.cost), true
}

func (p *Planner) constant(v ref.Val) term {
	name := "#" + strconv.Itoa(len(p.nodes)) // an aggregate is shared through the recipe that it was folded from
	switch v.(type) {
	case types.String, types.Int, types.Uint, types.Double, types.Bool, types.Null:
		name = fmt.Sprintf("%T %#v", v, v)
	}
	_, boolean := v.(types.Bool)
	return p.add(recipe{name: name, node: node{constant: v, boolean: boolean, instant: true, run: func(*Frame) ref.Val { return v }}})
}

// use notes one more reader of n.
func (p *Planner) use(n *node, repeatedly bool) {
	if n.uses++; n.instant || (n.uses == 1 && !repeatedly) {
		return
	}
	compute, slot, level := n.run, p.newMemo(), n.depends.innermost()
	n.instant = true
	n.run = func(f *Frame) ref.Val {
		m := &f.memos[slot]
		if m.stamp == f.stamps[level] {
			f.cost += m.cost
			return m.value
		}
		before := f.cost
		v := compute(f)
		*m = memo{f.stamps[level], f.cost - before, v}
		return v
	}
}

func (p *Planner) newMemo() int {
	p.memos++
	return p.memos - 1
}

// decline stands for a construct that is too rare to be worth a node: reaching it hands over to cel-go.
func (p *Planner) decline() term {
	return p.add(recipe{name: "decline", node: node{depends: level(requestLevel), instant: true, run: func(*Frame) ref.Val { panic(declined) }}})
}

func isError(v ref.Val) bool {
	_, failed := v.(*types.Err)
	return failed
}
