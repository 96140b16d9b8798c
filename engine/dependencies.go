package engine

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/celgate/celgate/cel"
)

// Dependency stands for some params or looked-up objects that a decision has read. It is a hash, since an audit keeps
// a few for each object. Two that collide only cause an object to be judged again for nothing.
type Dependency uint64

// Changes tells of the changes in a ParamSet or a LookupSet.
type Changes struct {
	listener atomic.Pointer[func(Dependency)]
}

// OnChange has each change call listener, which must not block, with the Dependencies that it affects. It replaces the last listener, and nil is none.
func (c *Changes) OnChange(listener func(Dependency)) {
	if listener == nil {
		c.listener.Store(nil)
	} else {
		c.listener.Store(&listener)
	}
}

// part is some of a set's objects: those of a namespace and name, either of which may be empty, or those with a value at a path.
type part struct {
	of              *Changes
	namespace, name string
	key             indexKey
}

var dependencySeed = maphash.MakeSeed()

func (p part) dependency() Dependency { return Dependency(maphash.Comparable(dependencySeed, p)) }

// changed reports a change of one object, which had or has some index keys.
func (c *Changes) changed(namespace, name string, keys ...indexKey) {
	listener := c.listener.Load()
	if listener == nil {
		return
	}
	parts := []part{{of: c}, {of: c, namespace: namespace}, {of: c, namespace: namespace, name: name}}
	for _, key := range keys {
		parts = append(parts, part{of: c, key: key})
	}
	for _, p := range parts {
		(*listener)(p.dependency())
	}
}

func (s *LookupSet) partFor(q cel.Query) part {
	if q.Method == cel.Where {
		return part{of: &s.Changes, key: s.keyOf(q)}
	}
	return part{of: &s.Changes, namespace: q.Namespace, name: q.Name}
}

// Notes are what an audit needs to know of a decision beside its failures. They cost far less than a trace.
type Notes struct {
	// Ran names the validating policies that ran, and may repeat one.
	Ran          []string
	Dependencies []Dependency
}

// maxDependencies bounds a list. Past it, any change in the set counts.
const maxDependencies = 64

func (n *Notes) read(p part) {
	if len(n.Dependencies) >= maxDependencies {
		p = part{of: p.of}
	}
	if d := p.dependency(); !slices.Contains(n.Dependencies, d) {
		n.Dependencies = append(n.Dependencies, d)
	}
}
