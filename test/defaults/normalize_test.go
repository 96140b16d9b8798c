package defaults

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	jsonserializer "k8s.io/apimachinery/pkg/runtime/serializer/json"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/celgate/celgate/policies/kinds"
)

// withoutDefaults are kinds for which a typed round trip is the whole answer.
var withoutDefaults = []string{"ClusterRole", "ConfigMap", "Event", "Ingress", "Lease", "PodDisruptionBudget", "ResourceSlice", "ServiceAccount"}

func TestNormalizeAgreesWithATypedRoundTrip(t *testing.T) {
	scheme := newScheme(t)
	goTypes := scheme.AllKnownTypes()
	strict := jsonserializer.NewSerializerWithOptions(jsonserializer.DefaultMetaFactory, scheme, scheme, jsonserializer.SerializerOptions{Strict: true})
	roundTrip := func(o object) (encoded object, err error) {
		text, err := json.Marshal(o)
		if err != nil {
			return nil, err
		}
		typed, _, err := strict.Decode(text, nil, nil)
		if err != nil {
			return nil, err
		}
		if text, err = json.Marshal(typed); err != nil {
			return nil, err
		}
		err = utiljson.Unmarshal(text, &encoded)
		return encoded, err
	}

	accepted, refused := 0, 0
	for seed, manifest := range manifests(t, "builtin/*.yaml") {
		kind, random := kindOf(t, kinds.Builtin(), manifest), rand.New(rand.NewPCG(uint64(seed), 0))
		t.Run(kind.Kind+"/"+manifest.GetName(), func(t *testing.T) {
			before, _, err := kind.Decode(manifest.Object)
			if err != nil {
				t.Fatal(err)
			}
			for step := range 200 {
				after := randomEdit(random, goTypes[kind.GroupVersionKind], before).(object)
				if after["apiVersion"] != before["apiVersion"] || after["kind"] != before["kind"] {
					continue
				}
				inputs := runtime.DeepCopyJSONValue([]any{before, after})
				got, err := kind.Normalize(before, after)
				if !reflect.DeepEqual(inputs, []any{before, after}) {
					t.Fatalf("step %d: the inputs were changed", step)
				}

				want, wantErr := roundTrip(after)
				if errorText(err) != errorText(wantErr) {
					t.Fatalf("step %d: got error %v, want %v, for the edit:\n%s", step, err, wantErr, cmp.Diff(before, after))
				}
				if err != nil {
					refused++
					continue
				}
				if !slices.Contains(withoutDefaults, kind.Kind) {
					// The defaults are compiled into kube-apiserver. Ours on a whole object, checked against it, stand in.
					if want, err = kind.Normalize(nil, want); err != nil {
						t.Fatal(err)
					}
					if want, err = roundTrip(want); err != nil {
						t.Fatal(err)
					}
				}
				if !reflect.DeepEqual(want, got) {
					t.Fatalf("step %d (-typed +ours):\n%s\nfor the edit:\n%s", step, cmp.Diff(want, got), cmp.Diff(before, after))
				}
				accepted++
				before = got
			}
		})
	}
	if min(accepted, refused) < (accepted+refused)/10 {
		t.Errorf("the edits are one-sided: %d accepted, %d refused", accepted, refused)
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

var oddValues = []any{
	nil, true, false, int64(0), int64(7), int64(-1), int64(1) << 31, 2.0, 0.5, 1e30,
	"", "text", "nginx:latest", "1000m", "0.0001", " 1Gi ", "1e3", "50%", "aGk=", "aGk", "RollingUpdate", "ClientIP", "LoadBalancer",
	"2030-01-02T03:04:05+01:00", "2030-01-02T03:04:05.678901Z",
	object{}, object{"cpu": 0.25}, object{"name": "new"}, object{"a": nil}, []any{}, []any{nil}, []any{"a"}, []any{object{}},
}

// randomEdit changes one place in a value of a Go type, and shares the rest, as a mutation does.
func randomEdit(random *rand.Rand, goType reflect.Type, value any) any {
	fields := jsonFields(goType)
	switch value := value.(type) {
	case object:
		if fields != nil {
			return editRecord(random, fields, value)
		}
		if goType.Kind() == reflect.Map && random.IntN(4) > 0 {
			key := pick(random, append(slices.Sorted(maps.Keys(value)), "cpu", "memory"))
			return with(value, key, randomEdit(random, goType.Elem(), value[key]))
		}
	case []any:
		if goType.Kind() == reflect.Slice && len(value) > 0 && random.IntN(10) > 0 {
			return editList(random, goType.Elem(), value)
		}
	}
	if fields != nil && random.IntN(2) == 0 {
		return editRecord(random, fields, skeleton(goType))
	}
	return pick(random, oddValues)
}

func editRecord(random *rand.Rand, fields []jsonField, record object) object {
	field := pick(random, fields)
	// Most fields are absent, and most of an object is deep inside the few that are not.
	for range 8 {
		if record[field.name] == nil && random.IntN(8) > 0 {
			field = pick(random, fields)
		}
	}
	switch random.IntN(40) {
	case 0:
		return with(record, strings.ToUpper(field.name), "text")
	case 1, 2:
		edited := maps.Clone(record)
		delete(edited, field.name)
		return edited
	}
	return with(record, field.name, randomEdit(random, field.goType, record[field.name]))
}

func editList(random *rand.Rand, itemType reflect.Type, items []any) []any {
	items, at := slices.Clone(items), random.IntN(len(items))
	switch random.IntN(8) {
	case 0:
		return slices.Delete(items, at, at+1)
	case 1:
		return slices.Insert(items, at, randomEdit(random, itemType, nil))
	case 2:
		slices.Reverse(items)
	}
	items[at] = randomEdit(random, itemType, items[at])
	return items
}

func pick[T any](random *rand.Rand, choices []T) T {
	return choices[random.IntN(len(choices))]
}

func with(o object, key string, value any) object {
	edited := maps.Clone(o)
	edited[key] = value
	return edited
}
