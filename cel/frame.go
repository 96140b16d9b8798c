package cel

import (
	"context"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/api/resource"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Input names one of a request's values. The caller numbers them, from 0 up to MaxInputs.
type Input int

// MaxInputs bounds Input.
const MaxInputs = 12

// Inputs supplies a request's values. Each is asked for at most once between two calls of Forget.
type Inputs interface {
	Input(Input) ref.Val
}

// Frame is the working memory of one request: one activation for all its policies.
// It serves one goroutine, and may be used for another request after Begin.
type Frame struct {
	ctx    context.Context
	source Inputs
	inputs [MaxInputs]ref.Val
	params ref.Val

	requestSize uint64

	// A memo is valid while it bears the current stamp of its level. No stamp is ever used twice.
	memos  []memo
	stamps [levelCount + 1]uint64
	clock  uint64

	cost            uint64 // This is the cost of the running expression, as Kubernetes counts it.
	checkpoint      uint64 // At this cost, the limit and the deadline are checked again.
	spent           uint64 // This is the cost of the finished expressions of this Run.
	overcounts      bool   // The meter may be well above Kubernetes' figure.
	insideVariables int    // It counts the variables being computed, each on a meter of its own.
	folding         bool   // The planner is computing a constant.

	built, buildLimit uint64 // These are the bytes of the values that this Run has built, and the most that it may.
	retained          uint64 // Earlier Runs built this many bytes, which the memos may still hold.

	args       [maxArgs]ref.Val
	walked     walkedList
	results    []ref.Val
	quantities []resource.Quantity

	// Tracked counts the Runs since Begin that cel-go's interpreter had to decide.
	Tracked int
}

type memo struct {
	stamp, cost uint64
	value       ref.Val
}

// The first memo is never valid. The variables of the loops come next, and then the memos that planners give out.
const firstLocal, firstMemo = 1, 1 + maxLoopDepth*localsPerLoop

// Begin starts a request. No text in object, oldObject or request may be longer than size.
func (f *Frame) Begin(ctx context.Context, inputs Inputs, size int) {
	f.requestSize, f.quantities, f.built, f.retained = uint64(size), f.quantities[:0], 0, 0
	f.ctx, f.source, f.params, f.overcounts, f.Tracked = ctx, inputs, types.NullValue, false, 0
	f.Forget()
}

// End lets go of a request's values if they are large, so that a pool of frames does not keep them.
func (f *Frame) End() {
	if f.retained+f.built > 1<<20 {
		*f = Frame{}
	}
}

// Forget drops all that was computed from the inputs. Call it when one of them changes.
func (f *Frame) Forget() {
	clear(f.inputs[:])
	f.walked = walkedList{}
	f.restamp(requestLevel)
	f.restamp(paramsLevel)
}

// SetParams gives `params` its value, an object or null, for the Runs that follow.
func (f *Frame) SetParams(params ref.Val) {
	if params != f.params {
		f.params = params
		f.restamp(paramsLevel)
	}
}

func (f *Frame) restamp(level int) {
	f.clock++
	f.stamps[level] = f.clock
}

func (f *Frame) input(i Input) ref.Val {
	if f.inputs[i] == nil {
		f.inputs[i] = f.source.Input(i)
	}
	return f.inputs[i]
}

func (f *Frame) reserve(p *Planner) {
	if memos := int(p.memos.Load()); len(f.memos) < memos {
		f.memos = append(f.memos, make([]memo, memos-len(f.memos))...)
	}
}

// OutOfBudget is Kubernetes' text for programs that together cost more than their budget.
const OutOfBudget = "validation failed due to running out of cost budget, no further validation rules will be run"

// Results is what a Run found.
type Results struct {
	// Values has an entry for each expression of the finished programs, in order: its value, a *types.Err,
	// or nil for a nil expression. It is valid until the next Run.
	Values []ref.Val
	// Finished counts the programs that ended within the budget.
	Finished int
	// Cost is Kubernetes' figure, or more: variables that only other policies read may be counted too.
	Cost uint64
}

// Run evaluates programs in turn on one cost budget; a nil one is empty. It fails only when the request's context has ended.
func (f *Frame) Run(budget uint64, programs ...*Program) (Results, error) {
	f.startRun()
	for _, p := range programs {
		if p != nil && !f.skipMessages(p, budget) && !f.runMetered(p, budget) {
			if err := f.ctx.Err(); err != nil {
				return Results{}, err
			}
			f.Tracked++
			return f.RunTracked(budget, programs...)
		}
	}
	return Results{f.results, len(programs), f.spent}, nil
}

// startRun drops the memos once they may hold as much as one Run can build. So a request's policies together keep at most twice that.
func (f *Frame) startRun() {
	f.retained += f.built
	if f.retained > maxBuilt {
		clear(f.memos[firstMemo:])
		f.retained, f.walked = 0, walkedList{}
	}
	f.results, f.spent, f.insideVariables, f.built, f.buildLimit = f.results[:0], 0, 0, 0, maxBuilt
}

// runMetered reports false when only cel-go's interpreter can tell the results.
func (f *Frame) runMetered(p *Program, budget uint64) bool {
	f.reserve(p.planner)
	for end := len(f.results) + len(p.roots); len(f.results) < end; {
		stopped := f.runRoots(p.roots[len(p.roots)-(end-len(f.results)):], budget)
		if stopped == nil {
			break
		}
		if stopped != farPastLimit || f.overcounts || f.insideVariables > 0 {
			return false
		}
		f.results, f.spent = append(f.results, errCostLimit), f.spent+f.cost
	}
	f.spent += f.variablesCost(p)
	return f.spent <= budget
}

// runRoots returns why it stopped early, if it did. That includes a panic inside a function,
// which cel-go's interpreter will then meet too, and report as Kubernetes does.
func (f *Frame) runRoots(roots []term, budget uint64) (stopped any) {
	defer func() {
		if r := recover(); r != nil {
			stopped = r
		}
	}()
	for i := range roots {
		if roots[i].node == nil {
			f.results = append(f.results, nil)
			continue
		}
		f.startMeter()
		v := roots[i].eval(f)
		if f.cost > celconfig.PerCallLimit || f.spent > budget {
			f.check()
			return declined
		}
		f.results, f.spent = append(f.results, v), f.spent+f.cost
	}
	return nil
}
