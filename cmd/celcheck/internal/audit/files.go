package audit

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/policies"
)

// CompareFiles takes each manifest through admission before and after a change of policies.
func CompareFiles(ctx context.Context, before, after Admission, objects []policies.Object, request simulate.Request, report *Report) {
	sides := []*side{newSide(before), newSide(after)}
	report.listedFor(slices.Concat(before.Set.Policies, after.Set.Policies), true)
	for _, object := range objects {
		request.Object = object.Content
		findings, result, err := judge(ctx, sides, request)
		reference := referenceTo(&unstructured.Unstructured{Object: object.Content})
		if result != nil {
			reference.Kind, reference.Namespace, reference.Name = result.Kind, result.Namespace, result.Name
		}
		reference.Position = &object.Position
		report.add(reference, findings, err)
	}
}
