package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/object"
	"github.com/celgate/celgate/server/cluster"
)

type rbacOptions struct {
	project
	namespace, account, name string
}

func rbacCommand() *cobra.Command {
	var o rbacOptions
	command := &cobra.Command{
		Use:   "rbac PATH...",
		Short: "Print the roles that celgate needs for the policies' params and lookups",
		Long: `Print the roles, with their bindings, that let celgate list and watch what the policies read.
Each is as narrow as the policies allow. Apply them before the policies.`,
		Example: `  celcheck rbac policies/ | kubectl apply -f -`,
		Args:    cobra.MinimumNArgs(1),
		RunE:    o.run,
	}
	o.addFileFlags(command)
	command.Flags().StringVarP(&o.namespace, "namespace", "n", defaultNamespace, "celgate's own `namespace`")
	command.Flags().StringVar(&o.account, "service-account", "celgate", "the `name` of celgate's ServiceAccount, which is that of the chart's release")
	command.Flags().StringVar(&o.name, "name", "celgate-policies", "the `name` of the roles; give each repository of policies its own")
	return command
}

func (o *rbacOptions) run(command *cobra.Command, paths []string) error {
	if err := o.open(command.InOrStdin(), paths...); err != nil {
		return err
	}
	o.files.Loader.Native = false
	loaded, err := o.files.Load(paths...)
	if err != nil {
		return err
	}
	if len(loaded.Policies) == 0 {
		return errors.New("nothing to check: found no policy")
	}
	byNamespace := map[string][]rbacv1.PolicyRule{}
	for _, r := range rightsFor(loaded, o.namespace) {
		if r.Namespace == "" && r.Group == "" && r.Resource == "secrets" {
			warn(command, "a paramRef without a namespace takes the right to read Secrets in every namespace")
		}
		rule := rbacv1.PolicyRule{APIGroups: []string{r.Group}, Resources: []string{r.Resource}, Verbs: r.Verbs}
		if r.Name != "" {
			rule.ResourceNames = []string{r.Name}
		}
		byNamespace[r.Namespace] = append(byNamespace[r.Namespace], rule)
	}
	if len(byNamespace) == 0 {
		fmt.Fprintln(command.ErrOrStderr(), "celcheck: celgate needs no further right for these policies")
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		if err := o.writeRole(command.OutOrStdout(), namespace, byNamespace[namespace]); err != nil {
			return err
		}
	}
	return nil
}

// writeRole writes a ClusterRole for an empty namespace.
func (o *rbacOptions) writeRole(out io.Writer, namespace string, rules []rbacv1.PolicyRule) error {
	kind, metadata := "ClusterRole", object.Map{"name": o.name}
	if namespace != "" {
		kind, metadata["namespace"] = "Role", namespace
	}
	apiVersion := rbacv1.SchemeGroupVersion.String()
	for _, document := range []object.Map{
		{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "rules": rules},
		{
			"apiVersion": apiVersion, "kind": kind + "Binding", "metadata": metadata,
			"roleRef":  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: o.name},
			"subjects": []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: o.namespace, Name: o.account}},
		},
	} {
		if err := report.WriteDocument(out, document); err != nil {
			return err
		}
	}
	return nil
}

// rightsFor lists, in order, what celgate must be granted for some policies. home is its own namespace.
func rightsFor(loaded *policies.Loaded, home string) (rights []cluster.Right) {
	registry, _ := manifest.Kinds(loaded.Objects) // A check reports a CRD that cannot be read.
	add := func(resource schema.GroupVersionResource, namespace, name string) {
		if kind := registry.FindResource(resource); kind != nil && !kind.Namespaced {
			namespace = ""
		}
		if resource != cluster.Namespaces && (resource != cluster.ConfigMaps || namespace != home) {
			rights = append(rights, cluster.Scope{Resource: resource, Namespace: namespace, Name: name}.Right())
		}
	}
	for _, p := range loaded.Policies {
		for _, l := range p.Lookups {
			add(l.Resource, l.Namespace, l.Name)
		}
		for _, b := range p.Bindings {
			if p.ParamKind == nil || b.ParamRef == nil {
				continue
			}
			add(resourceOf(registry, schema.FromAPIVersionAndKind(p.ParamKind.APIVersion, p.ParamKind.Kind)), b.ParamRef.Namespace, b.ParamRef.Name)
		}
	}
	order := func(a, b cluster.Right) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name))
	}
	slices.SortFunc(rights, order)
	return slices.CompactFunc(rights, func(a, b cluster.Right) bool { return order(a, b) == 0 })
}

// resourceOf takes the usual plural for a kind whose CRD is not there.
func resourceOf(registry *kinds.Registry, gvk schema.GroupVersionKind) schema.GroupVersionResource {
	if kind := registry.Find(gvk); kind != nil {
		return kind.GroupVersionResource()
	}
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	return resource
}

// sayRights names what lookups need, which an author may not expect. Params are often granted by the chart.
func sayRights(out io.Writer, loaded *policies.Loaded, home string) {
	lookups := *loaded
	lookups.Set = loaded.Only(func(p *policies.Joined) bool { return p.Lookups != nil })
	for _, right := range rightsFor(&lookups, home) {
		fmt.Fprintf(out, "celcheck: celgate needs %s; celcheck rbac prints it\n", report.Printable(right.String()))
	}
}
