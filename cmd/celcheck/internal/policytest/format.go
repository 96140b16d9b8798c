// Package policytest runs the tests that are kept beside policies. docs/reference/tests.md describes their format.
package policytest

import (
	"encoding/json"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
	"github.com/celgate/celgate/policies/object"
)

// test is a document of kind PolicyTest.
type test struct {
	name        string
	position    policies.Position
	policyPaths []string
	cases       []*testCase
}

// testCase has the keys of its test's base, unless it gives them itself.
type testCase struct {
	Name string `json:"name"`

	// An object is inline, or the name of a file. A patch is a merge patch, or a list of JSON patch operations.
	Object    any `json:"object"`
	Patch     any `json:"patch"`
	OldObject any `json:"oldObject"`
	OldPatch  any `json:"oldPatch"`

	Operation   string            `json:"operation"`
	Subresource string            `json:"subresource"`
	User        string            `json:"user"`
	Groups      oneOrMore[string] `json:"groups"`
	// UserInfo is the whole user. User and Groups replace its own.
	UserInfo authenticationv1.UserInfo `json:"userInfo"`
	DryRun   bool                      `json:"dryRun"`
	// Time is now, for exceptions and for what the server stamps on an object.
	Time *time.Time `json:"time"`
	// Namespace is a name, or the metadata of a Namespace.
	Namespace any            `json:"namespace"`
	Params    oneOrMore[any] `json:"params"`
	// Objects are further ones that the cluster holds, for lookups to find.
	Objects oneOrMore[any] `json:"objects"`
	// AbsentParams are the names of objects beside the policies that this case is without.
	AbsentParams oneOrMore[string]     `json:"absentParams"`
	Authorizer   oneOrMore[permission] `json:"authorizer"`

	// Expect has the outcomes that pass.
	Expect  oneOrMore[simulate.Outcome] `json:"expect"`
	By      string                      `json:"by"`
	Binding string                      `json:"binding"`
	Message oneOrMore[string]           `json:"message"`
	Reason  metav1.StatusReason         `json:"reason"`
	// Failures is how many have the expected outcome, of the policy and binding if they are named.
	Failures *int `json:"failures"`
	// AuditAnnotations has values by key. A null one must be absent.
	AuditAnnotations map[string]*string `json:"auditAnnotations"`
	Changes          any                `json:"changes"`
	Result           any                `json:"result"`
	// Generates has a part of each generated object, in order.
	Generates oneOrMore[object.Map] `json:"generates"`

	position policies.Position
	file     *file
	// node is where the case is written, within the document at documentOffset.
	node           *yamldoc.Node
	documentOffset int
}

// The outcomes that only a test tells apart.
const (
	unmatched simulate.Outcome = "unmatched"
	errored   simulate.Outcome = "error"
)

var expectations = []simulate.Outcome{
	simulate.Allowed, simulate.Denied, simulate.Warned, simulate.Audited, simulate.Observed, simulate.Patched, simulate.Generated, unmatched, errored,
}

// oneOrMore is a list whose brackets may be left out around a single item.
type oneOrMore[T any] []T

func (l *oneOrMore[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = []byte("[" + string(data) + "]")
	}
	return object.DecodeStrictly(json.RawMessage(data), (*[]T)(l))
}
