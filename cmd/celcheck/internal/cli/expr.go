package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/object"
)

func exprCommand() *cobra.Command {
	var o evalOptions
	var paramsPath string
	command := &cobra.Command{
		Use:   "expr EXPRESSION [INPUT...]",
		Short: "Evaluate one expression against a manifest",
		Long: `Print the value of a CEL expression for each manifest, as a validation would see it, and the values that decided it.
If --policies holds one policy, the expression has its variables and its params.
The exit code is 0 when there is a value, 1 when the expression is in error, and 2 when it could not be evaluated.`,
		Example: `  celcheck expr 'object.spec.containers.map(c, c.image)' pod.yaml
  celcheck expr -p policy.yaml 'variables.containers.size()' pod.yaml
  celcheck expr --params limits.yaml --old old.yaml 'object.spec.replicas <= int(params.data.max)' new.yaml`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give an expression, as in: celcheck expr 'object.metadata.name' pod.yaml")
			}
			return o.runExpression(command, args[0], paramsPath, args[1:])
		},
	}
	o.addRequestFlags(command)
	o.project.addFlags(command)
	o.addNamespaceLabels(command)
	command.Flags().StringVar(&paramsPath, "params", "", "`file` with the one object that is params")
	command.Flags().BoolVar(&o.explain, "explain", true, "show the values that decided the result; --explain=false prints only the result")
	return command
}

func (o *evalOptions) runExpression(command *cobra.Command, source, paramsPath string, paths []string) error {
	stdin := command.InOrStdin()
	if len(paths) == 0 {
		stdin, paths = strings.NewReader("{apiVersion: v1, kind: ConfigMap, metadata: {name: empty}}"), []string{"-"}
	}
	if err := o.open(stdin, slices.Concat(o.policyPaths, paths)...); err != nil {
		return err
	}
	files, err := o.readFiles(command, paths)
	if err != nil {
		return err
	}
	policy, binding, err := o.policyAround(source, paramsPath, files.loaded)
	if err != nil {
		return err
	}
	if findings := policy.Try(source, o.files.Loader.Version); findings != nil {
		return cmp.Or(report.WriteFindings("text", command.ErrOrStderr(), findings), errFailed)
	}
	files.loaded.Set = policies.NewSet([]*policies.Policy{policy}, []*policies.Binding{binding}, nil)
	if err := o.addLookedUp(policy, files.loaded); err != nil {
		return err
	}
	admission, err := o.offline(command, files.loaded, slices.Concat(files.inputs, schemaless(files.inputs)), o.request.Namespace)
	if err != nil {
		return err
	}
	o.request.Trace = engine.Values
	simulator := simulate.New(admission.Set, admission.World, admission.Settings)
	var failed, unanswered error
	for _, input := range files.inputs {
		result, err := o.answer(command.Context(), simulator, input, files.old)
		if err == nil {
			err = o.writeValue(command.OutOrStdout(), result, policy, len(files.inputs) > 1)
		}
		if errors.Is(err, errFailed) {
			failed = err
		} else if err != nil {
			unanswered = errors.Join(unanswered, fmt.Errorf("%s: %w", input.Position, err))
		}
	}
	return cmp.Or(unanswered, failed)
}

// addLookedUp reads the objects that the expression looks up. A folder's were passed over, since no policy in it needed them.
func (o *evalOptions) addLookedUp(policy *policies.Policy, files *policies.Loaded) error {
	folders := slices.DeleteFunc(slices.Clone(o.policyPaths), func(path string) bool { return path == "-" })
	if policy.Lookups == nil || len(folders) == 0 {
		return nil
	}
	all, _, err := o.files.Manifests(folders...)
	registry, _ := manifest.Kinds(files.Objects) // Making the World reports a CRD that cannot be read.
	for _, found := range all {
		resource := resourceOf(registry, object.Kind(found.Content)).GroupResource()
		if slices.ContainsFunc(policy.Lookups, func(l cel.Lookup) bool { return l.Resource.GroupResource() == resource }) {
			found.Found = true // It may be there already.
			files.Objects = append(files.Objects, found)
		}
	}
	return err
}

// policyAround is a policy for every request, with the variables and params that the expression may use.
func (o *evalOptions) policyAround(source, paramsPath string, files *policies.Loaded) (*policies.Policy, *policies.Binding, error) {
	everything := v1.NamedRuleWithOperations{RuleWithOperations: v1.RuleWithOperations{
		Operations: []v1.OperationType{v1.OperationAll}, Rule: v1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}},
	}}
	policy := &policies.Policy{Phase: policies.Validating, Name: "expr", Match: &v1.MatchResources{ResourceRules: []v1.NamedRuleWithOperations{everything}}}
	if !o.files.Loader.Native {
		policy.Annotations = map[string]string{policies.ExtendedCELAnnotation: "true"}
	}
	if len(files.Policies) == 1 {
		policy.Variables, policy.ParamKind = files.Policies[0].Variables, files.Policies[0].ParamKind
	} else if len(files.Policies) > 1 && strings.Contains(source, "variables") {
		return nil, nil, fmt.Errorf("--policies holds %d policies; name the file of the one whose variables are meant", len(files.Policies))
	}
	if paramsPath == "" {
		binding := &policies.Binding{Phase: policy.Phase, Name: policy.Name, PolicyName: policy.Name, Actions: []v1.ValidationAction{v1.Deny}}
		if len(files.Policies) == 1 && files.Policies[0].Bindings != nil {
			binding.ParamRef, binding.DefaultParams = files.Policies[0].Bindings[0].ParamRef, files.Policies[0].Bindings[0].DefaultParams
		}
		return policy, binding, nil
	}
	params, _, err := o.files.Manifests(paramsPath)
	if err != nil || len(params) != 1 {
		return nil, nil, cmp.Or(err, fmt.Errorf("--params: %s holds %d objects, not one", paramsPath, len(params)))
	}
	policy.ParamKind = &v1.ParamKind{APIVersion: object.Text(params[0].Content, "apiVersion"), Kind: object.Text(params[0].Content, "kind")}
	files.Objects = append(slices.DeleteFunc(files.Objects, func(o policies.Object) bool { return o.Content["kind"] == policy.ParamKind.Kind }), params[0])
	return policy, bindingsFor(policy, v1.Deny, files.Objects)[0], nil
}

// schemaless has a CRD that keeps every field for each custom kind among the inputs. A real one comes earlier, and so counts.
func schemaless(inputs []policies.Object) (definitions []policies.Object) {
	for _, input := range inputs {
		if kind := object.Kind(input.Content); !kinds.IsClosedGroup(kind.Group) && !simulate.IsReview(input.Content) {
			plural, _ := meta.UnsafeGuessKindToResource(kind)
			definitions = append(definitions, policies.Object{Position: input.Position, Content: object.Map{
				"apiVersion": kinds.CRD.GroupVersion().String(), "kind": kinds.CRD.Kind, "metadata": object.Map{"name": "schemaless." + kind.String()},
				"spec": object.Map{
					"group": kind.Group, "scope": "Namespaced", "names": object.Map{"kind": kind.Kind, "plural": plural.Resource},
					"versions": []any{object.Map{"name": kind.Version, "served": true}},
				},
			}})
		}
	}
	return definitions
}

func (o *evalOptions) writeValue(out io.Writer, result *simulate.Result, policy *policies.Policy, named bool) error {
	steps := result.Steps(policy)
	switch {
	case result.Unknown != nil:
		return errors.New("cannot tell: " + strings.Join(result.Unknown, "; "))
	case len(steps) == 0:
		return errors.New(result.Message)
	case steps[0].Validations == nil:
		return errors.New(cmp.Or(steps[0].Skipped, result.Message))
	}
	check := steps[0].Validations[0]
	lines := report.Lines{{Text: check.Value}}
	if named {
		lines[0].Text = result.Subject() + ": " + check.Value
	}
	if o.explain {
		lines.Nest(1, report.ExplainValues(check.Values))
	}
	if _, err := io.WriteString(out, lines.Colored()); err != nil || !check.Errored {
		return err
	}
	return errFailed
}
