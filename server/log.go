package server

import (
	"go.uber.org/zap"

	"github.com/celgate/celgate/engine"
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

// logDecision writes a line for each failure and each change. Objects and patch values are never logged.
func logDecision(log *zap.Logger, phase string, request *engine.Request, decision *engine.Decision) {
	outcome := resultOf(decision)
	if outcome == resultAllowed && len(decision.Failures) == 0 {
		if line := log.Check(zap.DebugLevel, "admitted"); line != nil {
			line.Write(requestFields(phase, request, outcome)...)
		}
		return
	}

	common := requestFields(phase, request, outcome)
	if outcome == resultDenied && len(decision.Failures) == 0 { // by an error that no failurePolicy excuses
		log.Warn("request refused", append(common, zap.String("message", decision.Message()))...)
	}
	for _, failure := range decision.Failures {
		level, text := zap.InfoLevel, "policy failed"
		if failure.Errored {
			level, text = zap.WarnLevel, "policy could not be evaluated"
		}
		log.Log(level, text, append([]zap.Field{
			zap.String("policy", failure.Policy), zap.String("binding", failure.Binding),
			zap.String("message", failure.Message), zap.Strings("actions", actionsOf(failure)),
		}, common...)...)
	}
	if outcome == resultPatched {
		for _, change := range decision.Changes {
			log.Info("policy patched", append([]zap.Field{
				zap.String("policy", change.Policy), zap.String("binding", change.Binding), zap.Int("mutation", change.Mutation),
			}, common...)...)
		}
	}
}

func logError(log *zap.Logger, phase string, request *engine.Request, err error) {
	log.Error("admission failed", append(requestFields(phase, request, resultError), zap.String("message", err.Error()))...)
}

func requestFields(phase string, request *engine.Request, outcome result) []zap.Field {
	patchType := ""
	if outcome == resultPatched {
		patchType = "JSONPatch"
	}
	return []zap.Field{
		zap.String("phase", phase),
		zap.String("kind", request.Kind.Kind),
		zap.String("namespace", request.Namespace),
		zap.String("name", request.Name),
		zap.String("operation", request.Operation),
		zap.String("resource", request.Resource.GroupResource().String()),
		zap.String("subresource", request.SubResource),
		zap.String("user", request.Username()),
		zap.String("uid", request.UID),
		zap.Bool("dryRun", request.DryRun),
		zap.Bool("allowed", outcome == resultAllowed || outcome == resultPatched),
		zap.String("result", string(outcome)),
		zap.String("patchType", patchType),
	}
}

func actionsOf(failure engine.Failure) []string {
	var actions []string
	if failure.Deny {
		actions = append(actions, "Deny")
	}
	if failure.Warn {
		actions = append(actions, "Warn")
	}
	if failure.Audit {
		actions = append(actions, "Audit")
	}
	return actions
}
