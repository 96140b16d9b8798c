package policies_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
)

func TestCompileErrorsTeach(t *testing.T) {
	for source, hint := range map[string]string{
		"object.metadata.name.startswith('a')":      `did you mean "startsWith"?`,
		"len(object.spec.containers)":               `did you mean "size"?`,
		"[1].length":                                "write .size()",
		"object.spec.containers.any(c, c.tty)":      `did you mean "exists"?`,
		"self.spec":                                 `did you mean "object"?`,
		"object.metadata.labels.cost-center":        "as in ['cost-center']",
		"has(object.metadata.labels['x'])":          "'key' in map",
		"params.data":                               "spec.paramKind",
		"object.metadata.name.matches('^(?!kube)')": "no lookahead",
		"object.metadata.name.find('(?<=a)b')":      "no lookahead",
		"quantity('1') <= quantity('2')":            "compareTo()",
		"'a' + 1":                                   "string()",
		"true and false":                            "write && for and",
		"not true":                                  "write ! for not",
		"request.userInfo.usernam":                  `did you mean "username"?`,
		"object.?spec.replicas > 1":                 ".orValue(default)",
		"objct.spec":                                `did you mean "object"?`,
	} {
		if findings := new(policies.Policy).Try(source, 0); len(findings) != 1 || !strings.Contains(findings[0].Message, hint) {
			t.Errorf("%s: got %v, want one error with %s", source, findings, hint)
		}
	}
}

// The versions are those in which a real kube-apiserver, of each from 1.30 to 1.34, first accepted the expression. sort() is by its source.
func TestLibrariesFollowTheVersion(t *testing.T) {
	for source, first := range map[string]policies.Version{
		"sets.contains([1], [1])": 30, "isCIDR('1.2.3.4/8')": 31, "format.dns1123Label().validate('a')": 32,
		"authorizer.group('').resource('pods').labelSelector('a=b')": 32, "[1].all(i, v, v > i)": 33, "[1].first()": 33,
		"optional.unwrap([optional.of(1)])": 33, "isSemver('1.2.3')": 34, "[2, 1].sort()": 35,
	} {
		for version := policies.Version(30); version <= 37; version++ {
			if findings := new(policies.Policy).Try(source, version); (findings == nil) != (version >= first) {
				t.Errorf("%s in %s: got %v", source, version, findings)
			}
		}
	}
	if findings := new(policies.Policy).Try("[1].sort()", 32); !strings.Contains(fmt.Sprint(findings), "1.32 does not accept it, and 1.35 does") {
		t.Errorf("got %v", findings)
	}
}
