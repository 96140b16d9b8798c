package cel

import (
	"github.com/google/cel-go/common/types"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// The meter adds what cel-go's cost tracker would charge the expression as written, whatever was folded or shared.
// It never counts less, so an expression that it keeps within the limit is within it. It is meant to count exactly
// as much, but that is not relied on near the limit: from there up to certainlyOver, the tracker decides.
const certainlyOver = celconfig.PerCallLimit * 5 / 4

// checkEvery is the cost between two looks at the deadline: some tens of microseconds of work.
const checkEvery = 1 << 13

// stop is what the graph panics with to abandon an expression.
type stop int

const (
	declined     stop = iota // cel-go's interpreter must decide.
	farPastLimit             // The expression costs more than certainlyOver.
	interrupted              // The request's context has ended.
)

var errCostLimit = types.NewErr("operation cancelled: actual cost limit exceeded")

func (f *Frame) startMeter() { f.cost, f.checkpoint = 0, checkEvery }

// charge adds a cost that may be large or repeated. Small fixed costs are added to f.cost directly.
func (f *Frame) charge(cost uint64) {
	f.cost += cost
	if f.cost > f.checkpoint {
		f.check()
	}
}

// slowCallBytes is the size of a call that takes long enough to look at the deadline first, whatever its cost.
const slowCallBytes = 64 << 10

// build counts a call's memory. Past the limit cel-go's interpreter decides, since it builds nothing for other policies.
func (f *Frame) build(kept, temporary uint64) {
	if !f.reserveMemory(kept, temporary) {
		panic(declined)
	}
	if kept+temporary > slowCallBytes {
		f.check()
	}
}

func (f *Frame) check() {
	if f.ctx.Err() != nil {
		panic(interrupted)
	}
	if f.folding && f.spent+f.cost > maxFoldingCost {
		panic(declined)
	}
	if f.cost > certainlyOver {
		panic(farPastLimit)
	}
	f.checkpoint = f.cost + checkEvery
}
