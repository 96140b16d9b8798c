package lint

import (
	"fmt"
	"strings"
)

// nullObject finds a read of object on DELETE, of oldObject on CREATE or CONNECT,
// and of namespaceObject for a cluster-scoped resource. Each is null there, so the read is an error.
func nullObject(g *group) []advice { return g.riskAdvice(nullInput) }

func (w *walker) nullRisk(input string, at place) risk {
	var message string
	switch input {
	case "object":
		message = "object is null on DELETE, which the rules match; read oldObject there, or test request.operation first"
	case "oldObject":
		message = fmt.Sprintf("oldObject is null on %s, which the rules match; test oldObject == null first", w.Operation)
	default:
		message = fmt.Sprintf("namespaceObject is null for %s, which have no namespace; test namespaceObject == null first", w.Resource)
	}
	if start := strings.LastIndex(w.source[:at.offset], input); start >= 0 && strings.Trim(w.source[start+len(input):at.offset], ".[ \n") == "" {
		at.offset = start
	}
	return risk{at: at, path: input, hazard: nullInput, advice: message}
}
