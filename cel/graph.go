package cel

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/celgate/celgate/cel/values"
)

// A level is something that a value can depend on, from the slowest changing to the fastest.
const (
	requestLevel = iota
	paramsLevel
	firstLoopLevel // Each loop inside it is one level higher.

	maxLoopDepth = 12
	levelCount   = firstLoopLevel + maxLoopDepth

	// alwaysValid is no dependency. It is the level of the memos that hold loop variables, whose stamp stays zero.
	alwaysValid = levelCount
)

// levels is a set of levels. A node that depends on none is a constant.
type levels uint16

func level(l int) levels        { return 1 << l }
func (s levels) innermost() int { return bits.Len16(uint16(s)) - 1 }

type evaluator func(*Frame) ref.Val

// node computes one subexpression for every policy that contains it.
type node struct {
	run      evaluator
	constant ref.Val // It is set when the value is known beforehand.
	// The node's memo has the index slot, and is valid while it bears the stamp of memoLevel. The first memo never is.
	slot      int32
	memoLevel uint8
	depends   levels
	path      *path // It is set when the node is a selection.
	id, uses  int32
	boolean   bool // The node yields only bools and errors.
	instant   bool // The node gains nothing from a memo.
}

// term is one use of a node. Its cost is what Kubernetes would charge here beyond what the node meters,
// which is where the cost of everything folded away is kept.
type term struct {
	*node
	cost    uint64
	literal bool // cel-go would treat it as a constant too, which changes what it charges.
}

// eval gives a constant or a valid memo without a call, since the processor seldom predicts where one goes.
// It is split in two so that the compiler inlines both, which it would not if one of them called the field.
func (t *term) eval(f *Frame) ref.Val {
	f.cost += t.cost
	return t.knownOr(t.run, f)
}

func (n *node) knownOr(run evaluator, f *Frame) ref.Val {
	if n.constant != nil {
		return n.constant
	}
	if m := &f.memos[n.slot]; m.stamp == f.stamps[n.memoLevel] {
		f.cost += m.cost
		return m.value
	}
	return run(f)
}

func (t term) plus(cost uint64) term { return term{node: t.node, cost: t.cost + cost} }

// Planner builds one graph from many expressions. Add all programs, call Finish, and then run them
// from any number of goroutines.
type Planner struct {
	nodes     map[string]term // The key is the node's recipe.
	constants map[ref.Val]*node
	count     int32
	key       []byte
	memos     *atomic.Int32 // It counts the memos that the planner and its branches have given out.
	scratch   *Frame
	version   Version
}

// NewPlanner returns a planner with an empty graph, whose programs answer as a version of Kubernetes does.
func NewPlanner(v Version) *Planner {
	trunk := &Planner{memos: new(atomic.Int32), version: v}
	trunk.memos.Store(firstMemo)
	return trunk.Branch()
}

// Branch returns a planner with a graph of its own, whose programs may run on one Frame with p's.
// It may be called at any time, also after Finish.
func (p *Planner) Branch() *Planner {
	branch := &Planner{nodes: map[string]term{}, constants: map[ref.Val]*node{}, memos: p.memos, version: p.version, scratch: &Frame{folding: true, buildLimit: maxFoldedBytes}}
	branch.scratch.Begin(context.Background(), nil, 0)
	return branch
}

// Finish frees what only planning needed.
func (p *Planner) Finish() { p.nodes, p.constants, p.scratch = nil, nil, nil }

// recipe describes a node. Two with the same name and operands are the same node.
type recipe struct {
	node
	name     string
	operands []term
	binds    levels // A loop has this level, and its operands after the first are inside it.
}

// add returns the node for a recipe. Here the three general passes meet: a recipe seen before is shared,
// one that depends on nothing is folded, and one that is needed twice or outlives a loop's turn is memoised.
func (p *Planner) add(r recipe) term {
	p.key = append(p.key[:0], r.name...)
	for _, t := range r.operands {
		p.key = binary.AppendUvarint(binary.AppendUvarint(append(p.key, 0), uint64(t.id)), t.cost)
	}
	if known, ok := p.nodes[string(p.key)]; ok {
		return known
	}
	key, n := string(p.key), p.newNode(r.node)
	within := r.binds
	for i, t := range r.operands {
		within |= t.depends
		if i == 0 {
			n.depends |= t.depends
		} else {
			n.depends |= t.depends &^ r.binds
		}
	}
	if n.depends == 0 {
		if folded, ok := p.fold(n); ok {
			p.nodes[key] = folded
			return folded
		}
		n.depends = level(requestLevel)
	}
	for i, operand := range r.operands {
		inLoop := within.innermost() >= firstLoopLevel && (r.binds == 0 || i > 0)
		p.use(operand.node, inLoop && operand.depends.innermost() < within.innermost())
	}
	p.nodes[key] = term{node: n}
	return term{node: n}
}

func (p *Planner) newNode(n node) *node {
	p.count++
	n.id = p.count
	return &n
}

// A plan keeps its constants, and a reload waits for it. So once a planner has spent this much on them,
// it leaves the large and the costly ones to be computed on each request.
const maxFoldedBytes, maxFoldingCost = 16 << 20, 20_000_000

// fold computes a node that depends on nothing. An error is a value like any other.
func (p *Planner) fold(n *node) (folded term, ok bool) {
	f := p.scratch
	f.reserve(p)
	f.results, f.overcounts = f.results[:0], false
	built := f.built
	if f.runRoots([]term{{node: n}}, math.MaxUint64) != nil || f.overcounts {
		f.built, f.spent = built, f.spent+f.cost
		return term{}, false
	}
	return p.constant(f.results[0]).plus(f.cost), true
}

// constant shares scalars by value, and lists and objects by identity. Any other constant is shared through the recipe that it was folded from.
func (p *Planner) constant(v ref.Val) term {
	var shared, boolean bool
	switch v.(type) {
	case types.Bool:
		shared, boolean = true, true
	case types.String, types.Int, types.Uint, types.Null, *values.List, *values.Map: // Double is left out, since 0.0 equals -0.0.
		shared = true
	}
	if shared && p.constants[v] != nil {
		return term{node: p.constants[v]}
	}
	n := p.newNode(node{constant: v, boolean: boolean, instant: true})
	if shared {
		p.constants[v] = n
	}
	return term{node: n}
}

// use notes one more reader of n.
func (p *Planner) use(n *node, repeatedly bool) {
	n.uses++
	if n.instant || (n.uses == 1 && !repeatedly) {
		return
	}
	compute, slot, level := n.run, p.newMemo(), n.depends.innermost()
	n.instant, n.slot, n.memoLevel = true, slot, uint8(level)
	n.run = func(f *Frame) ref.Val {
		before := f.cost
		v := compute(f)
		f.memos[slot] = memo{f.stamps[level], f.cost - before, v}
		return v
	}
}

func (p *Planner) newMemo() int32 { return p.memos.Add(1) - 1 }

// decline stands for a construct that is too rare to be worth a node: reaching it hands over to cel-go.
func (p *Planner) decline() term {
	return p.add(recipe{name: "decline", node: node{depends: level(requestLevel), instant: true, run: func(*Frame) ref.Val { panic(declined) }}})
}

func isError(v ref.Val) bool {
	_, failed := v.(*types.Err)
	return failed
}
