package cel

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// junction is a run of `&&` or of `||`, with the `!` around and within it, as one node.
// The first operand that has its deciding value gives the result, and absorbs the errors of those before it.
type junction struct {
	operands []operand
	decided  types.Bool // This is the result when an operand decides: true for `||`.
	// settled is set once a constant has decided, and carried is the cost of what was folded away since the last operand.
	settled bool
	carried uint64
}

type operand struct {
	term
	decides types.Bool
}

func (b *builder) junction(s *syntax) term {
	j := &junction{decided: decidedResult(s)}
	b.gather(j, s, j.decided)
	if j.carried > 0 || len(j.operands) == 0 {
		j.operands = append(j.operands, operand{b.constant(!j.decided).plus(j.carried), j.decided})
	}
	if only := j.operands[0]; len(j.operands) == 1 && only.boolean && only.decides == j.decided {
		return only.plus(0)
	}
	r := recipe{name: "junction " + truthName[j.decided], node: node{boolean: true, run: j.run}}
	for _, o := range j.operands {
		r.name, r.operands = r.name+truthName[o.decides], append(r.operands, o.term)
	}
	return b.add(r)
}

var truthName = map[types.Bool]string{true: "t", false: "f"}

// decidedResult is the value that one operand can give to all of s.
func decidedResult(s *syntax) types.Bool {
	if s.calls(operators.LogicalNot) {
		return !decidedResult(s.args[0])
	}
	return types.Bool(!s.calls(operators.LogicalAnd))
}

// gather adds the operands within s, where the value decides of s would decide the junction.
// What comes before a deciding constant stays, since it may still pass the cost limit.
func (b *builder) gather(j *junction, s *syntax, decides types.Bool) {
	switch {
	case j.settled:
	case s.calls(operators.LogicalNot):
		j.carried++
		b.gather(j, s.args[0], !decides)
	case s.calls(operators.LogicalOr) && bool(decides), s.calls(operators.LogicalAnd) && !bool(decides):
		b.gather(j, s.args[0], decides)
		b.gather(j, s.args[1], decides)
	default:
		t := b.build(s)
		if t.constant == !decides {
			j.carried += t.cost
			return
		}
		j.operands, j.carried, j.settled = append(j.operands, operand{t.plus(j.carried), decides}), 0, t.constant == decides
	}
}

func (j *junction) run(f *Frame) ref.Val {
	var failure ref.Val
	for i := range j.operands {
		o := &j.operands[i]
		v := o.eval(f)
		if truth, ok := v.(types.Bool); ok && truth == o.decides {
			return j.decided
		} else if !ok && failure == nil {
			failure = v
		}
	}
	if failure != nil {
		return types.MaybeNoSuchOverloadErr(failure)
	}
	return !j.decided
}
