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
	"golang.org/x/sync/errgroup"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// evalGCPercent trades memory for time: a run keeps nearly all that it reads, so early collections free little.
const evalGCPercent = 400

type evalOptions struct {
	policyPaths, oldPaths []string
	request               simulate.Request
	explain, useCluster   bool
	cluster               clusterFlags
	output                *format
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
  celcheck eval --cluster manifests/`,
		RunE: o.run,
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.policyPaths, "policies", "p", nil, "`path` of policies, with their params, Namespaces and CRDs (repeatable)")
	flags.StringArrayVar(&o.oldPaths, "old", nil, "evaluate as an UPDATE of the objects in this `path` (repeatable)")
	flags.StringVar(&o.request.Operation, "operation", "", "`verb` of the request: CREATE, UPDATE, DELETE or CONNECT (default what the input implies)")
	flags.StringVar(&o.request.Subresource, "subresource", "", "`name` of a subresource, such as status or scale")
	flags.StringVarP(&o.request.Namespace, "namespace", "n", "default", "`name` of the namespace for objects that have none")
	flags.StringVar(&o.request.User.Username, "user", simulate.DefaultUser, "`name` of the user who makes the request")
	flags.StringArrayVar(&o.request.User.Groups, "group", nil, "`name` of one of the user's groups (repeatable)")
	flags.BoolVar(&o.explain, "explain", false, "say why each policy did not match, and which values decided a failure")
	flags.BoolVar(&o.useCluster, "cluster", false, "take params, namespaces, CRDs and the authorizer from a cluster, and its policies unless --policies has some")
	o.cluster.add(flags)
	o.output = addFormatFlag(command, "json", "sarif", "junit")
	completeFlag(command, "operation", simulate.Operations)
	return command
}

func (o *evalOptions) run(command *cobra.Command, paths []string) error {
	switch {
	case len(o.policyPaths) == 0 && !o.useCluster:
		return errors.New("name the policies with --policies, or use --cluster; see celcheck eval --help")
	case len(paths) == 0:
		return errors.New("name the manifests: a file, a folder, or - for standard input; see celcheck eval --help")
	case readersOfStdin(paths, o.policyPaths, o.oldPaths) > 1:
		return errors.New("standard input can hold only one of the policies, the manifests and the old objects")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(evalGCPercent))
	files, err := o.readFiles(paths, command.InOrStdin())
	if err != nil {
		return err
	}
	answers, err := o.evaluate(command, files)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(command.OutOrStdout())
	results := report.NewWriter(o.output.name, "results", out)
	for _, a := range answers {
		results.Add(a.reported)
	}
	if err := errors.Join(results.Close(report.Summary{}), out.Flush()); err != nil {
		return err
	}
	if o.output.isText() {
		fmt.Fprintln(command.ErrOrStderr(), countOutcomes(answers))
	}
	return verdict(answers)
}

// answer is the result for one input.
type answer struct {
	*simulate.Result
	reported report.Result
}

func (o *evalOptions) evaluate(command *cobra.Command, files evalFiles) ([]answer, error) {
	if !o.useCluster {
		if !files.loaded.HasBound() {
			return nil, errors.New("nothing to check: --policies holds no policy with a binding")
		}
		admission, err := admissionFromFiles(files.loaded, files.inputs, o.request.Namespace)
		if err != nil {
			return nil, err
		}
		return o.answerAll(command.Context(), admission, files)
	}
	live, err := o.cluster.open(command)
	if err != nil {
		return nil, err
	}
	admission, err := live.admissionOrOwn(command.Context(), *files.loaded)
	if err != nil {
		return nil, err
	}
	answers, err := o.answerAll(command.Context(), admission, files)
	return answers, errors.Join(err, live.LookupError())
}

func (o *evalOptions) answerAll(ctx context.Context, a audit.Admission, files evalFiles) ([]answer, error) {
	simulator := simulate.New(a.Set, a.World, a.Settings)
	answers, problems := make([]answer, len(files.inputs)), make([]error, len(files.inputs))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, input := range files.inputs {
		workers.Go(func() error {
			result, err := o.answer(ctx, simulator, input, files.old)
			if err != nil {
				problems[i] = fmt.Errorf("%s: %w", input.Position, err)
				return nil
			}
			var explanation report.Lines
			if o.explain {
				explanation = report.Explain(result, a.Set)
			}
			answers[i] = answer{result, report.Answer(result, input.Position, explanation)}
			return nil
		})
	}
	return answers, errors.Join(workers.Wait(), errors.Join(problems...))
}

func (o *evalOptions) answer(ctx context.Context, simulator *simulate.Simulator, input policies.Object, old map[simulate.Identity]map[string]any) (*simulate.Result, error) {
	request := o.request
	request.Operation = strings.ToUpper(request.Operation)
	request.Object, request.OldObject = input.Content, old[simulate.IdentityOf(input.Content, request.Namespace)]
	if request.Operation == "UPDATE" && len(old) > 0 && request.OldObject == nil && !simulate.IsReview(input.Content) {
		return nil, errors.New("--old has no object of this kind, namespace and name")
	}
	if o.explain {
		request.Trace = engine.Reasons
	} else if o.output.isText() {
		request.Trace = engine.Matches
	}
	return simulator.Run(ctx, request)
}

func countOutcomes(answers []answer) string {
	counts := map[simulate.Outcome]int{}
	for _, a := range answers {
		counts[a.Outcome()]++
	}
	var parts []string
	for _, outcome := range []simulate.Outcome{
		simulate.Allowed, simulate.Generated, simulate.Patched, simulate.Audited, simulate.Observed, simulate.Warned, simulate.Denied, simulate.Unknown,
	} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	return "evaluated " + report.Count(len(answers), "object") + ": " + strings.Join(parts, ", ")
}

// verdict names each thing that was lacking once, at the first input that needed it.
func verdict(all []answer) error {
	var lacking []error
	seen := map[string]bool{}
	for _, a := range all {
		for _, what := range a.Unknown {
			if !seen[what] {
				seen[what], lacking = true, append(lacking, fmt.Errorf("%s: cannot tell: %s", a.reported.Position, what))
			}
		}
	}
	if lacking == nil && slices.ContainsFunc(all, func(a answer) bool { return !a.Allowed }) {
		return errFailed
	}
	return errors.Join(lacking...)
}
