package server

import (
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/server/status"
)

// result sums up a call for logs and metrics.
type result string

const (
	resultAllowed result = "allowed"
	resultPatched result = "patched"
	resultDenied  result = "denied"
	resultError   result = "error"
)

func resultOf(decision *engine.Decision) result {
	switch {
	case !decision.Allowed:
		return resultDenied
	case len(decision.Patch) > 0:
		return resultPatched
	}
	return resultAllowed
}

// maxLoggedMessage is more than a messageExpression may give. An error may quote far more.
const maxLoggedMessage = 6 << 10

func shorten(message string) string { return status.Shorten(message, maxLoggedMessage) }

// call is what every line about one request has in common. Objects and patch values are never logged.
type call struct {
	log     *zap.Logger
	phase   string
	request *engine.Request
	remote  string
	outcome result
	inLog   bool // The log adds these fields itself, having encoded them once.
}

// logDecision writes a line for each exception and change, and for each failure up to a limit.
// All are written before the answer is.
func (c call) logDecision(decision *engine.Decision, batched *zap.Logger) {
	if len(decision.Failures)+len(decision.Exceptions)+len(decision.Changes) > 1 {
		c.log, c.inLog = batched.With(zap.Inline(c)), true
		defer c.log.Sync() //nolint:errcheck // there is nowhere to report it
	}
	switch {
	case len(decision.Failures) > 0:
	case c.outcome == resultAllowed:
		c.write(zap.DebugLevel, "admitted")
	case c.outcome == resultDenied: // The cause is an error that no failurePolicy excuses.
		c.write(zap.WarnLevel, "request refused", zap.String("message", shorten(decision.Message())))
	}
	listed := min(len(decision.Failures), engine.MaxListed)
	for i := range listed {
		failure, level, text := &decision.Failures[i], zap.InfoLevel, "policy failed"
		if failure.Errored {
			level, text = zap.WarnLevel, "policy could not be evaluated"
		}
		c.write(level, text, zap.Inline(failureFields{failure}))
	}
	if more := len(decision.Failures) - listed; more > 0 {
		c.write(zap.InfoLevel, "more policies failed", zap.Int("more", more))
	}
	for _, use := range decision.Exceptions {
		c.write(zap.InfoLevel, "exception used", zap.String("exception", use.Exception), zap.String("policy", use.Policy), zap.String("binding", use.Binding))
	}
	for _, change := range decision.Changes {
		text := "policy patched"
		if change.Observed {
			text = "policy would have patched"
		} else if c.outcome != resultPatched {
			continue
		}
		c.write(zap.InfoLevel, text, zap.String("policy", change.Policy), zap.String("binding", change.Binding), zap.Int("mutation", change.Mutation))
	}
}

// write allocates nothing for a line that is below the log's level.
func (c call) write(level zapcore.Level, text string, own ...zap.Field) {
	if line := c.log.Check(level, text); line != nil {
		fields := append(make([]zap.Field, 0, len(own)+1), own...)
		if !c.inLog {
			fields = append(fields, zap.Inline(c))
		}
		line.Write(fields...)
	}
}

// MarshalLogObject writes straight to the encoder, which is cheaper than a zap.Field for each value.
func (c call) MarshalLogObject(to zapcore.ObjectEncoder) error {
	patchType := ""
	if c.outcome == resultPatched {
		patchType = "JSONPatch"
	}
	to.AddString("phase", c.phase)
	to.AddString("kind", c.request.Kind.Kind)
	to.AddString("namespace", c.request.Namespace)
	to.AddString("name", c.request.Name)
	to.AddString("operation", c.request.Operation)
	to.AddString("resource", c.request.Resource.GroupResource().String())
	to.AddString("subresource", c.request.SubResource)
	to.AddString("user", c.request.Username())
	to.AddString("remote", c.remote)
	to.AddString("uid", c.request.UID)
	to.AddBool("dryRun", c.request.DryRun)
	to.AddBool("allowed", c.outcome == resultAllowed || c.outcome == resultPatched)
	to.AddString("result", string(c.outcome))
	to.AddString("patchType", patchType)
	return nil
}

type failureFields struct{ *engine.Failure }

func (f failureFields) MarshalLogObject(to zapcore.ObjectEncoder) error {
	to.AddString("policy", f.Policy)
	to.AddString("binding", f.Binding)
	to.AddString("message", shorten(f.Message()))
	to.AddString("effect", f.Effect.String())
	return to.AddArray("actions", f)
}

// MarshalLogArray writes the actions that were taken.
func (f failureFields) MarshalLogArray(to zapcore.ArrayEncoder) error {
	if f.Effect == engine.Denied {
		to.AppendString("Deny")
	}
	if f.Warns() {
		to.AppendString("Warn")
	}
	if f.Audits() {
		to.AppendString("Audit")
	}
	return nil
}
