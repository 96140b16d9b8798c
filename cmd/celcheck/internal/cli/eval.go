package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/celgate/celgate/cmd/celcheck/internal/answers"
	"github.com/celgate/celgate/cmd/celcheck/internal/live"
	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// evalGCPercent trades memory for time: a run keeps nearly all that it reads, so early collections free little.
const evalGCPercent = 400

type evalOptions struct {
	policyPaths, oldPaths []string
	request               simulate.Request
	explain, useCluster   bool
	cluster               *live.Flags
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
	o.cluster = live.AddFlags(flags)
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
	o.cluster.Warnings = command.ErrOrStderr()
	files, err := o.readFiles(paths, command.InOrStdin())
	if err != nil {
		return err
	}
	set, world, err := o.world(command.Context(), files)
	if err != nil {
		return err
	}
	all, err := o.evaluate(command.Context(), set, world, files)
	if err := errors.Join(err, o.cluster.LookupError()); err != nil {
		return err
	}
	if err := answers.Formats[o.output.name](command.OutOrStdout(), all); err != nil {
		return err
	}
	if o.output.isText() {
		fmt.Fprintln(command.ErrOrStderr(), answers.Summary(all))
	}
	return verdict(all)
}

func (o *evalOptions) world(ctx context.Context, files evalFiles) (policies.Set, engine.World, error) {
	if o.useCluster {
		return o.cluster.Load(ctx, files.loaded)
	}
	if !slices.ContainsFunc(files.loaded.Policies, func(p *policies.Joined) bool { return p.Bindings != nil }) {
		return policies.Set{}, engine.World{}, errors.New("nothing to check: --policies holds no policy with a binding")
	}
	world, err := engine.Files(surroundings(files.loaded.Objects, files.inputs, o.request.Namespace))
	return files.loaded.Set, world, err
}

func (o *evalOptions) evaluate(ctx context.Context, set policies.Set, world engine.World, files evalFiles) ([]answers.Answer, error) {
	simulator := simulate.New(set, world)
	all, problems := make([]answers.Answer, len(files.inputs)), make([]error, len(files.inputs))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, input := range files.inputs {
		workers.Go(func() error {
			all[i].Position = input.Position
			if all[i].Result, problems[i] = o.answer(ctx, simulator, input, files.old); problems[i] != nil {
				problems[i] = fmt.Errorf("%s: %w", input.Position, problems[i])
			} else if o.explain {
				all[i].Explanation = answers.Explain(all[i].Result, set)
			}
			return nil
		})
	}
	return all, errors.Join(workers.Wait(), errors.Join(problems...))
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

// verdict names each thing that was lacking once, at the first input that needed it.
func verdict(all []answers.Answer) error {
	var lacking []error
	seen := map[string]bool{}
	for _, a := range all {
		for _, what := range a.Unknown {
			if !seen[what] {
				seen[what], lacking = true, append(lacking, fmt.Errorf("%s: cannot tell: %s", a.Position, what))
			}
		}
	}
	if lacking == nil && slices.ContainsFunc(all, func(a answers.Answer) bool { return !a.Allowed }) {
		return errFailed
	}
	return errors.Join(lacking...)
}
