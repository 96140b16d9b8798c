package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/go-cmp/cmp"
	jmespath "github.com/kyverno/go-jmespath"
	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

var (
	podKind = kinds.Builtin().Find(corev1.SchemeGroupVersion.WithKind("Pod"))
	// kubernetesCEL is kube-apiserver's own environment, with its rule against mixed literals.
	kubernetesCEL = sync.OnceValue(func() *celgo.Env {
		env, err := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(celgo.Variable("object", celgo.DynType))
		if err != nil {
			panic(err)
		}
		return env
	})
)

// translatorOf is for the creation of a kind. nil is a kind with no schema.
func translatorOf(kind *kinds.Kind) *translator {
	return &translator{installation: &installation{registry: kinds.Builtin()}, kinds: []*kinds.Kind{kind}, operations: []v1.OperationType{v1.Create}, scope: newRequest}
}

// compile lays an expression out as import does, and has cel-go run it.
func compile(t *testing.T, tr *translator, about string, e expr) func(object.Map) (ref.Val, error) {
	t.Helper()
	text := (&conversion{variables: tr.variables}).inlined(format(e))
	checked, issues := kubernetesCEL().Compile(text)
	if issues.Err() != nil {
		t.Fatalf("%s\nbecame %s\n%v", about, text, issues.Err())
	}
	program, err := kubernetesCEL().Program(checked)
	if err != nil {
		t.Fatalf("%s\nbecame %s\n%v", about, text, err)
	}
	return func(o object.Map) (ref.Val, error) {
		result, _, err := program.Eval(map[string]any{"object": o})
		return result, err
	}
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func randomPod(t *testing.T, r *rand.Rand) object.Map {
	t.Helper()
	some := func(item func() any) (items []any) {
		for range r.IntN(3) {
			items = append(items, item())
		}
		return items
	}
	sparse := func(fields object.Map) object.Map {
		for _, key := range strings.Fields("env args ports securityContext initContainers volumes labels value hostPort privileged runAsUser hostPath emptyDir priority") {
			if r.IntN(3) == 0 {
				delete(fields, key)
			}
		}
		return fields
	}
	word := func() any { return pick(r, "a", "b", "ab", "", "5", "a*") }
	container := func() any {
		return sparse(object.Map{
			"name": pick(r, "a", "b"), "image": pick(r, "a", "a:b", "5"), "args": some(word),
			"env": some(func() any { return sparse(object.Map{"name": pick(r, "a", "b"), "value": word()}) }),
			"ports": some(func() any {
				return sparse(object.Map{"containerPort": pick[int64](r, 1, 5), "hostPort": pick[int64](r, 1, 5)})
			}),
			"securityContext": sparse(object.Map{"privileged": r.IntN(2) == 0, "runAsUser": pick[int64](r, 0, 5)}),
		})
	}
	pod, _, err := podKind.Decode(object.Map{"apiVersion": "v1", "kind": "Pod", "metadata": sparse(object.Map{"name": "a", "labels": object.Map{pick(r, "a", "b"): pick(r, "a", "", "5")}}),
		"spec": sparse(object.Map{
			"containers": append(some(container), container()), "initContainers": some(container), "priority": pick[int64](r, 0, 5),
			"volumes": some(func() any {
				return sparse(object.Map{"name": "a", "hostPath": object.Map{"path": "a"}, "emptyDir": object.Map{}})
			}),
		})})
	if err != nil {
		t.Fatal(err)
	}
	return pod
}

// grammar makes queries of each sort. Capitals stand for the sorts, and those after an underscore start at a container.
var grammar = map[string][]string{
	"CONTAINERS": {"spec.containers", "spec.initContainers", "spec.[containers, initContainers][]", "spec.containers[?_TEST]", "(CONTAINERS || CONTAINERS)",
		"spec.initContainers[1:]", "spec.containers[:-1]", "[CONTAINERS, CONTAINERS][]", "(CONTAINERS || `[]`)", "(CONTAINERS | [?_TEST])"},
	"WORDS": {"CONTAINERS[]._WORD", "CONTAINERS[*]._WORD", "CONTAINERS[]._WORDS[]", "spec.containers[0].args", "sort(WORDS)", "reverse(WORDS)", "[WORD, WORD]", "(WORDS || `[]`)",
		"keys(metadata.labels)", "values(metadata.labels)", "metadata.labels.*", "metadata.labels.keys(@)", "(WORDS | [?@ != 'a'])", "spec.volumes[?hostPath].name", "spec.volumes[?emptyDir].name", "to_array(WORD)"},
	"WORD": {"'a'", "''", "metadata.name", "metadata.labels.a", "(WORD || WORD)", "(WORDS | [0])", "(WORDS | [-1])", "join('-', WORDS)", "max(WORDS)", "type(ANY)", "not_null(WORD, WORD)",
		"spec.initContainers[0]._WORD", "to_string(NUMBER)", "{a: WORD, b: NUMBER}.a"},
	"NUMBER":  {"`0`", "`1`", "`2.5`", "spec.priority", "length(WORDS)", "length(CONTAINERS)", "length(WORD)", "(CONTAINERS | length(@))", "(NUMBER || NUMBER)", "to_number(WORD)", "abs(NUMBER)", "min(NUMBERS)"},
	"NUMBERS": {"CONTAINERS[].ports[].hostPort", "CONTAINERS[]._NUMBER", "[NUMBER, NUMBER]"},
	"TEST":    {"ANY == ANY", "WORD != WORD", "NUMBER > NUMBER", "NUMBER <= NUMBER", "NUMBER == NUMBER", "!(ANY)", "contains(WORDS, WORD)", "contains(WORD, WORD)", "starts_with(WORD, 'a')", "contains(NUMBERS, NUMBER)"},
	"ANY":     {"WORD", "WORDS", "NUMBER", "NUMBERS", "(TEST)", "CONTAINERS", "(ANY || ANY)", "(ANY && ANY)", "`null`", "CONTAINERS[].[_WORD, _NUMBER]", "CONTAINERS[].{a: _WORD}", "spec.containers[*].env[*].value"},

	"_WORD":   {"name", "image", "env[0].value", "args[-1]", "env[?name == 'a'].value | [0]", "not_null(args[0], name)"},
	"_WORDS":  {"args", "env[].value", "env[?value].name", "[name, args[0]]"},
	"_NUMBER": {"securityContext.runAsUser", "ports[0].hostPort", "length(name)", "length(args)"},
	"_TEST": {"securityContext", "securityContext.privileged", "args", "name == 'a'", "_NUMBER > `0`", "!(_TEST)", "(_TEST) && (_TEST)", "(_TEST) || (_TEST)",
		"contains(keys(@), 'env')", "contains(_WORDS, 'a')", "securityContext.privileged == `false`", "args.contains(@, 'a')"},
}

var sortName = regexp.MustCompile(`_?[A-Z]{3,}`)

func randomQuery(r *rand.Rand, sort string, depth int) string {
	options := grammar[sort]
	text := pick(r, options...)
	for tries := 0; depth <= 0 && sortName.MatchString(text) && tries < 20; tries++ {
		text = pick(r, options...)
	}
	return sortName.ReplaceAllStringFunc(text, func(inner string) string { return randomQuery(r, inner, depth-1) })
}

// asJSON makes every number a float64, as Kyverno does before a query.
func asJSON(t *testing.T, content any) (converted any) {
	t.Helper()
	text, err := json.Marshal(content)
	if err := errors.Join(err, json.Unmarshal(text, &converted)); err != nil {
		t.Fatal(err)
	}
	return converted
}

func TestQueriesAnswerAsTheLibraryDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(14, 1))
	pods := make([]object.Map, 25)
	for i := range pods {
		pods[i] = randomPod(t, r)
	}
	outcomes := map[string]int{}
	for i := range queries {
		query, tr := randomQuery(r, "ANY", 3), translatorOf(podKind)
		if i%4 == 0 {
			tr = translatorOf(nil)
		}
		root := tr.resourceValue("object")
		v := tr.query(query, &root)
		whole := ternary(not(v.valid), call("dyn", quote("<error>")), ternary(not(v.found), call("dyn", quote("<missing>")), call("dyn", tr.codeOrNull(v))))
		if tr.err != nil || len(whole.text) > 20_000 || extendedCEL.MatchString(whole.text) {
			outcomes["left out"]++
			continue
		}
		run := compile(t, tr, query, whole)
		for _, pod := range pods {
			want, err := jmespath.Search(query, asJSON(t, pod))
			outcome := "a value"
			if _, isMissing := errors.AsType[jmespath.NotFoundError](err); isMissing {
				want, outcome = "<missing>", "missing"
			} else if err != nil {
				want, outcome = "<error>", "an error"
			}
			outcomes[outcome]++
			result, err := run(pod)
			var got any
			if err == nil && result != types.NullValue {
				got, err = values.JSON(result)
			}
			if diff := cmp.Diff(want, asJSON(t, got)); err != nil || diff != "" {
				t.Errorf("%s\nbecame %s\non %s\n%v %s", query, format(whole), fmt.Sprint(pod), err, diff)
				break
			}
		}
	}
	if t.Log(outcomes); outcomes["left out"] > queries/20 || min(outcomes["a value"], outcomes["missing"], outcomes["an error"]) == 0 {
		t.Errorf("the queries do not cover enough: %v", outcomes)
	}
}

const queries = 600
