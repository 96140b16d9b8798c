package lint

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/policies/kinds"
)

// costLimit finds an expression that would be cancelled for its cost on a large but ordinary object.
func costLimit(g *group) (all []advice) {
	for _, field := range slices.Sorted(maps.Keys(g.costs)) {
		if cost := g.costs[field]; cost > celconfig.PerCallLimit {
			all = append(all, adviceAt(place{field, 0},
				"on an ordinary object this can cost about %.1f million, and the limit is 1 million; "+
					"nest fewer loops, and ask the authorizer at most twice in one expression", cost/1e6))
		}
	}
	return all
}

const (
	loopStepCost   = 3
	authorizerCost = 350_000

	ordinaryStringLength = 50
	// ordinaryListLength is for a list that an object has once, and ordinaryInnerLength for one in each item of another.
	ordinaryListLength  = 50
	ordinaryInnerLength = 5
)

var ordinaryLengths = map[string]float64{
	"containers": 5, "initContainers": 3, "ephemeralContainers": 1, "env": 50, "volumeMounts": 20, "volumes": 30,
	"labels": 20, "annotations": 20, "tolerations": 10, "groups": 10,
}

// ordinaryLength is the number of items that v has on a large but ordinary object.
func (v value) ordinaryLength() float64 {
	if v.length > 0 || v.literal {
		return v.length
	}
	longest := 1.0
	for path, t := range v.sources {
		length, named := ordinaryLengths[path[strings.LastIndexByte(path, '.')+1:]]
		switch {
		case named:
		case strings.Contains(path, "[]") || within(path, "params") || t.Category() == kinds.Record:
			length = ordinaryInnerLength
		default:
			length = ordinaryListLength
		}
		longest = max(longest, length)
	}
	return longest
}

// callCost follows Kubernetes' prices for the functions that can matter. All others count as 1.
func callCost(function string, args []value) float64 {
	switch function {
	case "check":
		return authorizerCost
	case operators.In:
		if args[1].category() == kinds.List && !args[1].literal {
			return args[1].ordinaryLength()
		}
	case "matches", "find", "findAll":
		if pattern, ok := args[1].text(); ok {
			return ordinaryStringLength / 10 * float64(len(pattern)+3) / 4
		}
	case "distinct", "sort":
		return 2 * args[0].ordinaryLength() * args[0].ordinaryLength()
	}
	return 1
}
