// Package live reads policies, and what they depend on, from a cluster. It writes nothing there.
package live

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/store"
)

// DefaultNamespace is where celgate is usually installed.
const DefaultNamespace = "celgate-system"

// Flags say which cluster to read.
type Flags struct {
	// Namespace is celgate's own.
	Namespace string
	// Warnings is told of the policy ConfigMaps that are rejected. It starts as standard error.
	Warnings io.Writer

	files       *clientcmd.ClientConfigLoadingRules
	overrides   clientcmd.ConfigOverrides
	lookupError atomic.Pointer[error]
}

// AddFlags adds kubectl's flags for choosing a cluster, but for those whose names describe a request in celcheck.
func AddFlags(flags *pflag.FlagSet) *Flags {
	f := &Flags{Warnings: os.Stderr, files: clientcmd.NewDefaultClientConfigLoadingRules()}
	flags.StringVar(&f.files.ExplicitPath, "kubeconfig", "", "kubeconfig `file` (default $KUBECONFIG, then ~/.kube/config)")
	flags.StringVar(&f.overrides.CurrentContext, "context", "", "`name` of the kubeconfig context to use")
	flags.StringVar(&f.overrides.Timeout, "request-timeout", "1m", "`time` to wait for one answer from the cluster; 0 waits for ever")
	flags.StringVar(&f.Namespace, "celgate-namespace", DefaultNamespace, "celgate's own `namespace`, which holds the policy ConfigMaps")
	return f
}

// Clients does not contact the cluster.
func (f *Flags) Clients() (cluster.Clients, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.files, &f.overrides).ClientConfig()
	if err != nil {
		return cluster.Clients{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return cluster.NewClients(config)
}

// Load gives the policies of files, or the cluster's own when files is nil or has none, and the cluster's World for them.
// A param in files takes the place of the cluster's own of the same name.
func (f *Flags) Load(ctx context.Context, files *policies.Loaded) (policies.Set, engine.World, error) {
	clients, err := f.Clients()
	if err != nil {
		return policies.Set{}, engine.World{}, err
	}
	if files == nil {
		files = &policies.Loaded{}
	}
	set := files.Set
	if files.Checked == 0 {
		if set, err = store.Read(ctx, clients, f.Namespace, f.warn); err != nil {
			return set, engine.World{}, err
		}
		if len(set.Policies) == 0 {
			return set, engine.World{}, fmt.Errorf("nothing to check: no ConfigMap labelled %s=true in namespace %q holds a valid policy", policies.Label, f.Namespace)
		}
	}
	world, err := f.World(ctx, set, files.Objects)
	return set, world, err
}

// World is the cluster's World for any set of policies, even an empty one. local is as the files' objects in Load.
func (f *Flags) World(ctx context.Context, set policies.Set, local []policies.Object) (engine.World, error) {
	clients, err := f.Clients()
	if err != nil {
		return engine.World{}, err
	}
	world, err := cluster.ReadWorld(ctx, clients, set, local, f.warn)
	world.Settings.OwnNamespace = f.Namespace
	return f.noteLookupErrors(world), err
}

func (f *Flags) warn(message string) {
	fmt.Fprintln(f.Warnings, "celcheck: warning:", report.Printable(message))
}
