package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/object"
)

// admissionFlags turn policy files into the admission of a cluster, for the commands that judge objects.
type admissionFlags struct {
	project
	cluster               clusterFlags
	bind, namespaceLabels string
	podTemplates          bool
}

var actions = []string{"Deny", "Warn", "Audit"}

func (a *admissionFlags) addFlags(command *cobra.Command) {
	a.project.addFlags(command)
	a.cluster.add(command.Flags())
	command.Flags().StringVar(&a.bind, "bind", "", "bind each policy that has no binding, with this `action`: Deny, Warn or Audit")
	command.Flags().BoolVar(&a.podTemplates, "pod-templates", false, "have the policies for Pods also judge the Pods that workloads would create")
	completeFlag(command, "bind", actions)
}

func (a *admissionFlags) addNamespaceLabels(command *cobra.Command) {
	command.Flags().StringVar(&a.namespaceLabels, "namespace-labels", "", "`labels`, as in env=prod,team=a, of --namespace and of each namespace that no file defines")
}

// load reads policy files, and warns of what will have no effect.
func (a *admissionFlags) load(command *cobra.Command, paths ...string) (*policies.Loaded, error) {
	i := slices.IndexFunc(actions, func(action string) bool { return strings.EqualFold(action, a.bind) })
	if i < 0 && a.bind != "" {
		return nil, errors.New("--bind: use Deny, Warn or Audit")
	}
	loaded, err := a.files.Load(paths...)
	if err != nil {
		return nil, err
	}
	warnOf(command, loaded.Findings)
	if a.podTemplates {
		loaded.Set = withPodTemplates(loaded.Set)
	}
	var bindings []*policies.Binding
	for _, p := range loaded.Policies {
		switch {
		case p.Bindings != nil:
		case i >= 0:
			own := bindingsFor(p.Policy, v1.ValidationAction(actions[i]), loaded.Objects)
			bindings = append(bindings, own...)
			if own == nil {
				warn(command, "policy %q is not bound, since no file holds its params, of kind %s", p.Name, p.ParamKind.Kind)
			}
		case loaded.HasBound():
			warn(command, "policy %q has no binding, so it does nothing; add one, or use --bind", p.Name)
		}
	}
	loaded.Set = loaded.With(policies.Set{Bindings: bindings})
	return loaded, nil
}

// bindingsFor binds a policy once, or once for each object of its param kind.
func bindingsFor(p *policies.Policy, action v1.ValidationAction, objects []policies.Object) (all []*policies.Binding) {
	binding := policies.Binding{Phase: p.Phase, Name: p.Name, PolicyName: p.Name, Native: p.Native}
	if p.Phase == policies.Validating {
		binding.Actions = []v1.ValidationAction{action}
	}
	if p.ParamKind == nil {
		return []*policies.Binding{&binding}
	}
	registry, _ := manifest.Kinds(objects) // Making the World reports a CRD that cannot be read.
	for _, o := range objects {
		if o.Content["apiVersion"] != p.ParamKind.APIVersion || o.Content["kind"] != p.ParamKind.Kind {
			continue
		}
		binding.ParamRef = &v1.ParamRef{Name: object.Name(o.Content), Namespace: object.Namespace(o.Content), ParameterNotFoundAction: new(v1.DenyAction)}
		if kind := registry.Find(object.Kind(o.Content)); kind != nil && kind.Namespaced {
			binding.ParamRef.Namespace = simulate.IdentityOf(o.Content, "").Namespace
		} else if kind != nil {
			binding.ParamRef.Namespace = ""
		}
		if all != nil {
			binding.Name = p.Name + "." + binding.ParamRef.Name
		}
		all = append(all, new(binding))
	}
	return all
}

func withPodTemplates(set policies.Set) policies.Set {
	var all []*policies.Policy
	for _, joined := range set.Policies {
		p := *joined.Policy
		if p.Phase == policies.Validating && p.MatchesPodCreation() {
			p.Annotations = labels.Merge(labels.Set{policies.PodTemplatesAnnotation: "true"}, p.Annotations)
		}
		all = append(all, &p)
	}
	return policies.NewSet(all, set.Bindings, set.Exceptions, set.WorkloadKinds...)
}

// offline is a cluster with the policy files' objects, and with those among the inputs that bear on how the others
// are admitted: Namespaces, CRDs, and what kube-apiserver fills in a Pod from. namespace is for the inputs that name none.
func (a *admissionFlags) offline(command *cobra.Command, files *policies.Loaded, inputs []policies.Object, namespace string) (audit.Admission, error) {
	cluster := simulate.Cluster{Objects: slices.Clone(files.Objects), Version: a.files.Loader.Version, Namespace: namespace}
	if command.Flags().Changed("namespace-labels") {
		var err error
		if cluster.NamespaceLabels, err = labels.ConvertSelectorToLabelsMap(a.namespaceLabels); err != nil {
			return audit.Admission{}, fmt.Errorf("--namespace-labels: write them as in env=prod,team=a: %w", err)
		}
	}
	defined := map[simulate.Identity]bool{}
	for _, o := range files.Objects {
		defined[simulate.IdentityOf(o.Content, "")] = true
	}
	for _, input := range inputs {
		kind := object.Kind(input.Content)
		if slices.Contains(kinds.PluginInputs, kind) {
			input.Content = object.InNamespace(input.Content, simulate.IdentityOf(input.Content, namespace).Namespace)
		} else if kind.GroupKind().String() != "Namespace" && kind != kinds.CRD {
			continue
		}
		if !defined[simulate.IdentityOf(input.Content, "")] {
			input.Found = true // One that is malformed gets its own answer, and must not stop the run.
			cluster.Objects = append(cluster.Objects, input)
		}
	}
	warnOfRivals(command, cluster.Objects, inputs)
	world, err := cluster.World()
	return audit.Admission{Set: files.Set, World: world, Settings: engine.Settings{NoProvenance: a.files.Loader.Native}}, err
}

// warnOfRivals says which of two overlays' CRDs or LimitRanges counts, when that can matter to an input.
func warnOfRivals(command *cobra.Command, objects, inputs []policies.Object) {
	first := map[simulate.Identity]policies.Object{}
	for _, o := range objects {
		id := simulate.IdentityOf(o.Content, "")
		earlier, twice := first[id]
		if !twice {
			first[id] = o
		}
		isOfKind := func(input policies.Object) bool {
			return input.Content["kind"] == object.Get(o.Content, "spec.names.kind")
		}
		if twice && !reflect.DeepEqual(earlier.Content["spec"], o.Content["spec"]) && (id.Kind == kinds.LimitRange.GroupKind() || slices.ContainsFunc(inputs, isOfKind)) {
			warn(command, "%s: %s %q is defined differently at %s, which is the one that counts", o.Position, id.Kind.Kind, id.Name, earlier.Position)
		}
	}
}

// connect opens the cluster, whose version then stands unless one is given.
func (a *admissionFlags) connect(command *cobra.Command) (*liveCluster, error) {
	if command.Flags().Changed("namespace-labels") {
		return nil, errors.New("--namespace-labels is for files, and a cluster has labels of its own")
	}
	live, err := a.cluster.open(command)
	if err != nil {
		return nil, err
	}
	// celgate carries the newest libraries into any cluster, so only kube-apiserver's own plugin has fewer.
	if loader := &a.files.Loader; loader.Version == 0 && loader.Native {
		loader.Version, err = live.Version(command.Context())
	}
	return live, err
}

// online is the cluster with some policies, and with the params of some files.
func (a *admissionFlags) online(ctx context.Context, live *liveCluster, set policies.Set, files *policies.Loaded) (audit.Admission, error) {
	world, err := live.World(ctx, set, files.Objects)
	world.Version = cmp.Or(a.files.Loader.Version, world.Version)
	return audit.Admission{Set: set, World: world, Settings: engine.Settings{OwnNamespace: live.namespace}}, err
}

// filesOrCluster is the cluster with the policies of some files, or with its own if they have none.
func (a *admissionFlags) filesOrCluster(ctx context.Context, live *liveCluster, files *policies.Loaded) (_ audit.Admission, err error) {
	set := files.Set
	if files.Checked == 0 {
		if set, err = live.policies(ctx); err != nil {
			return audit.Admission{}, err
		}
		if len(set.Policies) == 0 {
			return audit.Admission{}, fmt.Errorf("nothing to check: kube-apiserver has no policy, and no ConfigMap labelled %s=true in namespace %q holds a valid one", policies.Label, live.namespace)
		}
		if a.podTemplates {
			set = withPodTemplates(set)
		}
	}
	return a.online(ctx, live, set, files)
}
