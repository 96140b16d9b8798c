package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/randfill"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// workloadFiller sets any field of a workload, to the few values that make a difference to its Pod.
func workloadFiller() *randfill.Filler {
	among := func(c randfill.Continue, words ...string) string { return words[c.Intn(len(words))] }
	return randfill.New().RandSource(rand.NewSource(1)).NilChance(0.6).NumElements(1, 2).Funcs(
		func(s *string, c randfill.Continue) {
			*s = among(c, "", "a", "a", "runtime/default", corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix+"a")
		},
		func(n *corev1.ResourceName, c randfill.Continue) { *n = corev1.ResourceName(among(c, "cpu", "memory")) },
		func(q *resource.Quantity, c randfill.Continue) { *q = resource.MustParse(among(c, "1", "2")) },
		func(m *batchv1.CompletionMode, c randfill.Continue) {
			*m = batchv1.CompletionMode(among(c, "Indexed", "NonIndexed"))
		},
		func(m *metav1.ObjectMeta, c randfill.Continue) {
			m.Name = "a"
			c.Fill(&m.Labels)
			c.Fill(&m.Annotations)
			c.Fill(&m.Finalizers)
		},
		func(spec *corev1.PodSpec, c randfill.Continue) {
			c.FillNoCustom(spec)
			spec.HostNetwork = c.Intn(8) == 0
		},
	)
}

func TestAnOutlineGivesTheSamePodAsTheWholeWorkload(t *testing.T) {
	const pieces, pieceSize = 10, 8000 // An audit annotation holds 10 KiB.
	var annotations string
	for i := range pieces {
		annotations += fmt.Sprintf(`{key: k%d, valueExpression: "variables.pod.substring([%d, size(variables.pod)].min(), [%d, size(variables.pod)].min())"},`, i, i*pieceSize, (i+1)*pieceSize)
	}
	policy := denying("p", onPods+`variables: [{name: pod, expression: json.marshal(object)}], auditAnnotations: [`+annotations+`]`)
	loaded := load(annotated(policies.PodTemplatesAnnotation+`: "true", `+policies.ExtendedCELAnnotation, policy))
	world, now := must(simulate.Files(loaded.Objects)), time.Unix(0, 0)
	world.Now = func() time.Time { return now }
	e, filler, podKind := engine.New(loaded.Set, world, engine.Settings{}), workloadFiller(), kinds.Builtin().Find(corev1.SchemeGroupVersion.WithKind("Pod"))

	for i := range 700 {
		w := kinds.Workloads[i%len(kinds.Workloads)]
		typed := must(scheme.Scheme.New(w.GroupVersionKind))
		filler.Fill(typed)
		typed.GetObjectKind().SetGroupVersionKind(w.GroupVersionKind)
		var manifest object.Map
		if err := utiljson.Unmarshal(must(json.Marshal(typed)), &manifest); err != nil {
			t.Fatal(err)
		}
		stored, _, err := kinds.Builtin().Find(w.GroupVersionKind).Decode(object.Set(manifest, "metadata.namespace", "default"))
		if err != nil {
			t.Fatal(err)
		}
		if w == kinds.ReplicationController && !object.Has(stored, "spec.template") {
			continue
		}
		want, _, err := podKind.Decode(w.Pod(stored))
		if err != nil {
			t.Fatal(err)
		}
		want = podKind.Created(kinds.Identified(want, now))

		d := decide(t, e.Validate, engine.AsSent, must(json.Marshal(admissionv1.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
			Request: &admissionv1.AdmissionRequest{
				UID: "u", Operation: admissionv1.Create, Namespace: "default", Object: runtime.RawExtension{Raw: must(json.Marshal(stored))},
				Kind: metav1.GroupVersionKind(w.GroupVersionKind), Resource: metav1.GroupVersionResource(w.GroupVersionResource()),
			},
		})))
		var seen string
		for piece := range pieces {
			seen += d.AuditAnnotations[engine.AuditKey("p", fmt.Sprint("k", piece))]
		}
		var got object.Map
		if err := utiljson.Unmarshal([]byte(seen), &got); err != nil {
			t.Fatalf("%s %d: %v: %s", w.Kind, i, err, d.Message())
		}
		if !object.Equal(want, got) {
			t.Fatalf("%s %d: policies see another Pod:\n%s", w.Kind, i, cmp.Diff(want, got))
		}
	}
}
