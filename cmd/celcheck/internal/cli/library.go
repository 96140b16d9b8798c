package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/celgate/celgate/cmd/celcheck/internal/bundle"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/library"
)

type libraryOptions struct {
	site            library.Site
	params, actions []string
	bundle          bool
}

func libraryCommand() *cobra.Command {
	var options libraryOptions
	command := &cobra.Command{
		Use:   "library [POLICY|SET]...",
		Short: "List the built-in policies, or print some",
		Long: `With no name, list the built-in policies with their sets and params.
With names of policies or sets, print those policies, their bindings and their params.`,
		Example: `  celcheck library
  celcheck library restricted no-latest-tag > policies.yaml
  celcheck library allowed-registries --param allowed-registries.registries=ghcr.io/example --bundle | kubectl apply -f -`,
		ValidArgsFunction: completeLibrary,
		RunE: func(command *cobra.Command, names []string) error {
			switch {
			case len(names) > 0:
				return options.print(command.OutOrStdout(), command.ErrOrStderr(), names)
			case command.Flags().NFlag() > 0:
				return errors.New("name a policy or a set; celcheck library lists them")
			default:
				return listLibrary(command.OutOrStdout())
			}
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.bundle, "bundle", false, "print the policies as ConfigMaps for celgate")
	flags.StringVarP(&options.site.Namespace, "namespace", "n", defaultNamespace, "celgate's own `namespace`, which holds the params")
	flags.StringSliceVar(&options.actions, "action", []string{"Deny"}, "what a failure does: Deny, or for a trial in which mutations only observe, Warn or Audit; POLICY=ACTION or SET=ACTION is for some only")
	flags.StringSliceVar(&options.site.Exempt, "exempt", nil, "`namespaces` to leave out, beside kube-system")
	flags.StringArrayVar(&options.params, "param", nil, "set a param, as `POLICY.KEY=VALUE`; may be repeated")
	return command
}

func completeLibrary(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, entry := range library.All() {
		names = append(names, entry.Name, entry.Set)
	}
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

func listLibrary(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SET\tPOLICY\tPARAMS\tDESCRIPTION")
	for _, entry := range library.All() {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", entry.Set, entry.Name, strings.Join(slices.Sorted(maps.Keys(entry.Params)), ","), entry.Description)
	}
	return table.Flush()
}

func (o libraryOptions) print(out, warnings io.Writer, names []string) error {
	entries, err := library.Select(names...)
	if err != nil {
		return err
	}
	o.site.Actions = map[string]string{}
	for _, action := range o.actions {
		if name, own, named := strings.Cut(action, "="); named {
			o.site.Actions[name] = own
		} else {
			o.site.Action = action
		}
	}
	if o.site.Params, err = parseLibraryParams(o.params); err != nil {
		return err
	}
	rendered, err := library.Render(entries, o.site)
	if err != nil {
		return err
	}
	if !o.bundle && slices.ContainsFunc(entries, func(e library.Entry) bool { return e.Mutates() && o.site.ActionFor(e) != "Deny" }) {
		fmt.Fprintln(warnings, "celcheck: warning: the mutations only observe in celgate and celcheck; kube-apiserver itself has no way to try one, and would apply them")
	}
	sayRights(warnings, new(policies.Loader).Load([]policies.Source{{Data: []byte(rendered.Policies)}}), o.site.Namespace)
	if o.bundle {
		packed, err := bundle.New([]policies.Source{{Data: []byte(rendered.Policies)}}, o.site.Namespace)
		if err != nil {
			return err
		}
		rendered.Policies = "---\n" + strings.TrimPrefix(packed.YAML, "---\n")
	}
	_, err = io.WriteString(out, rendered.Params+rendered.Policies)
	return err
}

func parseLibraryParams(settings []string) (map[string]map[string]string, error) {
	params := map[string]map[string]string{}
	for _, setting := range settings {
		name, value, hasValue := strings.Cut(setting, "=")
		policy, key, hasKey := strings.Cut(name, ".")
		if !hasValue || !hasKey {
			return nil, fmt.Errorf("--param %q: want POLICY.KEY=VALUE", setting)
		}
		if params[policy] == nil {
			params[policy] = map[string]string{}
		}
		params[policy][key] = value
	}
	return params, nil
}
