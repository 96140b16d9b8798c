package cel

import (
	"cmp"
	"fmt"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"k8s.io/apimachinery/pkg/util/version"
)

// Version is a minor version of Kubernetes, such as 34 for 1.34. Zero stands for Newest.
type Version uint

const (
	// Oldest is the first version with ValidatingAdmissionPolicy v1.
	Oldest Version = 30
	// Newest is that of the Kubernetes libraries in go.mod.
	Newest Version = 37
)

// ParseVersion reads a version such as 1.34, v1.34.3 or v1.34.3-eks-1, and refuses one whose answers are not known.
func ParseVersion(text string) (Version, error) {
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 || Version(parsed.Minor()) < Oldest || Version(parsed.Minor()) > Newest {
		return 0, fmt.Errorf("use a version of Kubernetes from %s to %s", Oldest, Newest)
	}
	return Version(parsed.Minor()), nil
}

// NearestVersion gives the known version that is most like a server's gitVersion.
func NearestVersion(text string) Version {
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 {
		return Newest
	}
	return min(max(Version(parsed.Minor()), Oldest), Newest)
}

// Minor is the number after the dot.
func (v Version) Minor() uint { return uint(cmp.Or(v, Newest)) }

func (v Version) String() string { return fmt.Sprint("1.", v.Minor()) }

// libraries is the level of the CEL libraries for a new expression. It is one version back, so that a server can be rolled back.
func (v Version) libraries() *version.Version { return version.MajorMinor(1, v.Minor()-1) }

// OrKeepsPlainValues reports whether or() and orValue() return a receiver that is no optional. From 1.37 that is an error.
func (v Version) OrKeepsPlainValues() bool { return v.Minor() < 37 }

// laterFunctions came with a server's own cel-go, in a library that Kubernetes does not hold at a version.
var laterFunctions = map[string]Version{"first": 33, "last": 33, "optional.unwrap": 33, "unwrapOpt": 33}

// withoutLaterFunctions refuses them as an older server does.
type withoutLaterFunctions struct{ version Version }

func (withoutLaterFunctions) Name() string { return "celgate.without_later_functions" }

func (w withoutLaterFunctions) Validate(_ *celgo.Env, _ celgo.ValidatorConfig, checked *ast.AST, issues *celgo.Issues) {
	for _, call := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.CallKind)) {
		if name := call.AsCall().FunctionName(); laterFunctions[name] > w.version {
			issues.ReportErrorAtID(call.ID(), "undeclared reference to '%s'", name)
		}
	}
}
