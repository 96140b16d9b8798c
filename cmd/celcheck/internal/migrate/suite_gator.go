package migrate

import (
	"fmt"
	"slices"

	"github.com/celgate/celgate/policies/object"
)

// gatorSuite translates whether each case has violations. Their number and their messages are those of the Rego.
func (t *tester) gatorSuite(s suite) error {
	for _, test := range object.Children(s.content, "tests") {
		tested := t.in(s.paths(test, "constraint"))
		if len(tested) != 1 || !isWritten(tested[0]) || test["skip"] == true {
			continue
		}
		for _, written := range object.Children(test, "cases") {
			objects, err := s.read(written, "object")
			inventory, unreadable := s.read(written, "inventory")
			if err != nil || unreadable != nil || len(objects) != 1 {
				t.skip(s, fmt.Sprintf("the objects of %q cannot be read", written["name"]))
				continue
			}
			testCase := object.Map{"name": fmt.Sprint(test["name"], "/", written["name"]), "object": objects[0], "expect": admitted}
			if slices.ContainsFunc(object.Children(written, "assertions"), func(a object.Map) bool {
				return !slices.Contains([]string{"false", "no", "0"}, fmt.Sprint(a["violations"]))
			}) {
				testCase["expect"] = failure(tested[0])
			}
			if objects[0]["kind"] == "AdmissionReview" {
				// gator needs only some fields of a review, so the request is given by its parts.
				request := object.Child(objects[0], "request")
				testCase["object"] = request["object"]
				for _, key := range []string{"oldObject", "operation", "userInfo"} {
					if request[key] != nil {
						testCase[key] = request[key]
					}
				}
			}
			if inventory != nil {
				testCase["objects"] = each(inventory, func(o object.Map) any { return o })
			}
			t.add(s, tested, testCase)
		}
	}
	return nil
}
