package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/oracle"
)

// celcheckRows measure whole processes, from their start to their exit.
func celcheckRows() []row {
	evaluating := func(clock func(finished) time.Duration) func() comparison {
		return func() comparison { return compareEval(clock) }
	}
	return []row{
		{"eval, " + mainLibrary() + " on 1,000 Deployments, elapsed", evaluating(finished.elapsed)},
		{"eval, " + mainLibrary() + " on 1,000 Deployments, CPU", evaluating(finished.cpu)},
		{"the budget of 100 ms | checking one policy, elapsed", func() comparison {
			checking := func() float64 {
				return inMilliseconds(finish(0, nil, celcheckPath(), "examples/policies/pinned-images.yaml").elapsed())
			}
			return comparison{baseline: func() float64 { return 100 }, celgate: checking, unit: "ms"}
		}},
	}
}

func celcheckPath() string { return filepath.Join(filepath.Dir(*binary), "celcheck") }

func compareEval(clock func(finished) time.Duration) comparison {
	folder, sources := expect.Must(os.MkdirTemp("", "celcheck")), source(forWorkload(mainLibrary()))
	policyFile, manifests := filepath.Join(folder, "policies.yaml"), source(variedDeployments(1000))[0].Data
	check(os.WriteFile(policyFile, sources[0].Data, 0o644))
	// The baseline gets its policies validated, defaulted and as JSON, which favours it.
	loaded := load(new(policies.Loader), sources)
	baselineInput := fmt.Appendf(nil, "%s\n%s", expect.Must(json.Marshal(loaded)), manifests)

	denials := 0
	return comparison{
		baseline: func() float64 {
			run := finish(0, baselineInput, expect.Must(os.Executable()), "-child", "baseline-eval")
			denials = bytes.Count(run.output, []byte(": denied\n"))
			return inMilliseconds(clock(run))
		},
		celgate: func() float64 {
			run := finish(1, manifests, celcheckPath(), "eval", "--policies", policyFile, "-")
			// Neither side may win by doing less.
			if got := bytes.Count(run.output, []byte(": denied\n")); got != denials {
				check(fmt.Errorf("celcheck denies %d Deployments, and v0.37 %d", got, denials))
			}
			return inMilliseconds(clock(run))
		},
		unit:  "ms",
		close: func() { check(os.RemoveAll(folder)) },
	}
}

// variedDeployments differ in name, size, image and environment, and some are less hardened.
func variedDeployments(n int) (all []object) {
	original := deployment()
	for i := range n {
		d := runtime.DeepCopyJSON(original)
		spec := d["spec"].(object)
		podSpec := spec["template"].(object)["spec"].(object)
		container := podSpec["containers"].([]any)[0].(object)
		d["metadata"].(object)["name"], spec["replicas"] = fmt.Sprint("checkout-", i), int64(1+i%5)
		container["image"] = fmt.Sprint("registry.example.com/shop/checkout:4.", i)
		container["env"] = append(container["env"].([]any), object{"name": "SHARD", "value": fmt.Sprint(i)})
		container["securityContext"].(object)["readOnlyRootFilesystem"], podSpec["hostNetwork"] = i%3 != 0, i%7 == 0
		if mainLibrary() == builtIn {
			d = podOf(d) // The baseline would find nothing to judge in a Deployment.
		}
		all = append(all, d)
	}
	return all
}

// baselineEval is the plain program: it parses each manifest and calls v0.37's dispatcher.
func baselineEval() {
	set, manifests, _ := bytes.Cut(expect.Must(io.ReadAll(os.Stdin)), []byte("\n"))
	var loaded policies.Loaded
	check(json.Unmarshal(set, &loaded))
	reference := expect.Must(oracle.New(&loaded, oracle.Options{}))
	for _, text := range bytes.Split(manifests, []byte("---\n"))[1:] {
		var manifest object
		check(utilyaml.Unmarshal(text, &manifest))
		answer := expect.Must(reference.Validate(deadline, expect.Must(oracle.NewRequest(review("CREATE", stored(manifest), nil)))))
		if answer.Status != nil {
			fmt.Printf("%s: denied\n  %s\n", manifest["metadata"].(object)["name"], answer.Status.Message)
		}
	}
}

// finished is a process that has ended.
type finished struct {
	state  *os.ProcessState
	took   time.Duration
	output []byte
}

func (f finished) elapsed() time.Duration { return f.took }
func (f finished) cpu() time.Duration     { return f.state.UserTime() + f.state.SystemTime() }

func finish(exitCode int, input []byte, program string, args ...string) finished {
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	start := time.Now()
	output, err := command.Output()
	if command.ProcessState.ExitCode() != exitCode {
		check(errors.Join(err, fmt.Errorf("%s did not exit with %d: %s", command, exitCode, &stderr)))
	}
	return finished{command.ProcessState, time.Since(start), output}
}

func inMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
