package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/workqueue"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// evalGCPercent trades memory for time: a run keeps every manifest until all are read, so early collections free little.
const evalGCPercent = 200

// failOnChoices are never, and then the outcomes from the gravest to the mildest.
var failOnChoices = []string{"never", "denied", "warned", "observed", "audited", "patched"}

type evalOptions struct {
	admissionFlags
	policyPaths, oldPaths      []string
	request                    simulate.Request
	explain, useCluster, quiet bool
	failOn                     string
	output                     *format
}

func evalCommand() *cobra.Command {
	var o evalOptions
	command := &cobra.Command{
		Use:   "eval --policies PATH INPUT...",
		Short: "Show what a cluster would answer to manifests",
		Long: `Give each manifest the server's defaults, run the mutating policies, then the validating ones.

An input is a file, a folder, or - for standard input, and holds manifests or AdmissionReviews.
The exit code is 0 when all are allowed, 1 when one is denied, and 2 when there is no sure answer.`,
		Example: `  celcheck eval --policies policies/ pod.yaml
  helm template ./chart | celcheck eval -p policies/ -n shop -
  celcheck eval -p policies/ --explain --old deployed.yaml --user ann --group dev new.yaml
  celcheck eval -q -p library/ --bind Deny --pod-templates --namespace-labels env=prod .
  celcheck eval --cluster manifests/`,
		RunE: o.run,
	}
	flags := command.Flags()
	o.addRequestFlags(command)
	flags.BoolVar(&o.explain, "explain", false, "say why each policy did not match, and which values decided a failure")
	flags.BoolVar(&o.useCluster, "cluster", false, "take params, namespaces, CRDs and the authorizer from a cluster, and its policies unless --policies has some")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "leave out the objects that are simply allowed")
	flags.StringVar(&o.failOn, "fail-on", string(simulate.Denied), "exit 1 on this `outcome` or a graver one: "+strings.Join(failOnChoices, ", "))
	completeFlag(command, "fail-on", failOnChoices)
	o.addFlags(command)
	o.addNamespaceLabels(command)
	o.output = addFormatFlag(command, "json", "yaml", "sarif", "junit")
	return command
}

// addRequestFlags adds those that expr has too.
func (o *evalOptions) addRequestFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&o.policyPaths, "policies", "p", nil, "`path` of policies, with their params, Namespaces and CRDs (repeatable)")
	flags.StringArrayVar(&o.oldPaths, "old", nil, "evaluate as an UPDATE of the objects in this `path` (repeatable)")
	flags.StringVar(&o.request.Operation, "operation", "", "`verb` of the request: CREATE, UPDATE, DELETE or CONNECT (default what the input implies)")
	flags.StringVar(&o.request.Subresource, "subresource", "", "`name` of a subresource, such as status or scale")
	flags.StringVarP(&o.request.Namespace, "namespace", "n", "default", "`name` of the namespace for objects that have none")
	flags.StringVar(&o.request.User.Username, "user", simulate.DefaultUser, "`name` of the user who makes the request")
	flags.StringArrayVar(&o.request.User.Groups, "group", nil, "`name` of one of the user's groups (repeatable)")
	completeFlag(command, "operation", simulate.Operations)
}

func (o *evalOptions) run(command *cobra.Command, paths []string) error {
	switch {
	case len(o.policyPaths) == 0 && !o.useCluster:
		return errors.New("name the policies with --policies, or use --cluster; see celcheck eval --help")
	case len(paths) == 0:
		return errors.New("name the manifests: a file, a folder, or - for standard input; see celcheck eval --help")
	case readersOfStdin(paths, o.policyPaths, o.oldPaths) > 1:
		return errors.New("standard input can hold only one of the policies, the manifests and the old objects")
	case !slices.Contains(failOnChoices, o.failOn):
		return errors.New("--fail-on: use one of " + strings.Join(failOnChoices, ", "))
	}
	defer debug.SetGCPercent(debug.SetGCPercent(evalGCPercent))
	answers, err := o.evaluate(command, paths)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(command.OutOrStdout())
	if o.output.name == "yaml" {
		if err := writeAdmitted(command.OutOrStdout(), answers); err != nil {
			return err
		}
		out = bufio.NewWriter(command.ErrOrStderr())
	}
	results := report.NewWriter(o.output.name, "results", out)
	for _, a := range answers {
		if !o.leavesOut(a) {
			results.Add(a.reported)
		}
	}
	if err := errors.Join(results.Close(report.Summary{}), out.Flush()); err != nil {
		return err
	}
	if o.output.isText() {
		fmt.Fprintln(command.ErrOrStderr(), countOutcomes(answers))
	}
	return o.verdict(answers)
}

// answer is what the output needs of the result for one input. A whole result takes several times the memory of its manifest.
type answer struct {
	outcome  simulate.Outcome
	unknown  []string
	reported report.Result
	admitted map[string]any // It is set only for -o yaml.
}

func (o *evalOptions) evaluate(command *cobra.Command, paths []string) (_ []answer, err error) {
	if err := o.open(command.InOrStdin(), slices.Concat(o.policyPaths, paths)...); err != nil {
		return nil, err
	}
	var live *liveCluster
	if o.useCluster {
		if live, err = o.connect(command); err != nil {
			return nil, err
		}
	}
	files, err := o.readFiles(command, paths)
	if err != nil {
		return nil, err
	}
	var admission audit.Admission
	switch {
	case live != nil:
		admission, err = o.filesOrCluster(command.Context(), live, files.loaded)
	case len(files.loaded.Policies) == 0:
		err = errors.New("nothing to check: --policies holds no policy")
	case !files.loaded.HasBound():
		err = errors.New("nothing to check: --policies holds no policy with a binding; add one, or use --bind Deny")
	default:
		admission, err = o.offline(command, files.loaded, files.inputs, o.request.Namespace)
	}
	if err != nil {
		return nil, err
	}
	answers, err := o.answerAll(command.Context(), admission, files)
	if live != nil {
		err = errors.Join(err, live.LookupError())
	}
	return answers, err
}

func (o *evalOptions) answerAll(ctx context.Context, a audit.Admission, files evalFiles) ([]answer, error) {
	if o.explain {
		o.request.Trace = engine.Reasons
	} else if o.output.isText() {
		o.request.Trace = engine.Matches
	}
	simulator := simulate.New(a.Set, a.World, a.Settings)
	answers, problems := make([]answer, len(files.inputs)), make([]error, len(files.inputs))
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), len(files.inputs), func(i int) {
		input := files.inputs[i]
		files.inputs[i].Content = nil // The manifest can be collected once it is answered.
		result, err := o.answer(ctx, simulator, input, files.old)
		if err != nil {
			problems[i] = fmt.Errorf("%s: %w", input.Position, err)
			return
		}
		var explanation report.Lines
		if o.explain {
			explanation = report.Explain(result, a.Set)
		}
		answers[i] = answer{outcome: result.Outcome(), unknown: result.Unknown, reported: report.Answer(result, input.Position, explanation).For(o.output.name)}
		if o.output.name == "yaml" {
			answers[i].admitted = admitted(input.Content, result)
		}
	})
	return answers, errors.Join(ctx.Err(), errors.Join(problems...))
}

func (o *evalOptions) answer(ctx context.Context, simulator *simulate.Simulator, input policies.Object, old map[simulate.Identity]map[string]any) (*simulate.Result, error) {
	request := o.request
	request.Operation = strings.ToUpper(request.Operation)
	request.Object, request.OldObject = input.Content, old[simulate.IdentityOf(input.Content, request.Namespace)]
	if request.Operation == "UPDATE" && len(old) > 0 && request.OldObject == nil && !simulate.IsReview(input.Content) {
		return nil, errors.New("--old has no object of this kind, namespace and name")
	}
	return simulator.Run(ctx, request)
}
