package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/celgate/celgate/server"
)

// defaultFailOpenNamespaces hold the control plane, the network and the autoscalers, without which celgate's Pods cannot run.
var defaultFailOpenNamespaces = []string{
	"kube-system", "kube-node-lease",
	"calico-system", "calico-apiserver", "tigera-operator", "cilium", "kube-flannel",
	"karpenter", "cluster-autoscaler",
}

func newCommand(run func(context.Context, server.Config) error) *cobra.Command {
	var o server.Config
	var provenance bool
	command := &cobra.Command{
		Use:   "celgate [--policies PATH...]",
		Short: "An admission webhook that runs Kubernetes' CEL policies",
		Long: `celgate runs ValidatingAdmissionPolicies and MutatingAdmissionPolicies as an admission webhook.

With --policies it serves files and needs no cluster. Otherwise it serves the ConfigMaps
labelled celgate.dev/policy=true in its namespace, and registers its own webhooks.

Every flag can be set by a variable: --ops-listen is CELGATE_OPS_LISTEN.`,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(command *cobra.Command, morePaths []string) error {
			if len(morePaths) > 0 && len(o.Policies) == 0 {
				return fmt.Errorf("unexpected argument %q: paths follow --policies", morePaths[0])
			}
			o.Policies = append(o.Policies, morePaths...)
			if err := setFromEnvironment(command.Flags()); err != nil {
				return err
			}
			if err := o.Validate(); err != nil {
				return err
			}
			o.Settings.NoProvenance = !provenance
			return run(command.Context(), o)
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&o.Policies, "policies", nil, "serve the policies in these files or folders, and use no cluster")
	flags.StringVar(&o.Listen, "listen", ":8443", "address for /validate and /mutate, over TLS")
	flags.StringVar(&o.OpsListen, "ops-listen", ":8080", "address for /healthz, /readyz and /metrics")
	flags.StringVar(&o.LogLevel, "log-level", "info", "debug, info, warn or error; debug logs every admission")
	flags.StringVar(&o.Certificate.Chain, "tls-cert-file", "", "certificate chain to serve, reloaded on change (default: make one)")
	flags.StringVar(&o.Certificate.Key, "tls-key-file", "", "private key of --tls-cert-file")
	flags.StringVar(&o.Certificate.CA, "tls-ca-file", "", "authorities to register for --tls-cert-file (default: that file)")
	flags.DurationVar(&o.CertificateLifetime, "certificate-lifetime", 365*24*time.Hour, "of the certificate and authority that celgate makes; both are replaced after two thirds of it")
	flags.DurationVar(&o.ShutdownDelay, "shutdown-delay", 5*time.Second, "how long to serve on after SIGTERM has failed /readyz")
	flags.BoolVar(&o.Settings.Observe, "observe", false, "log and count what would be denied or patched, and do neither")
	flags.BoolVar(&o.Audit, "audit", false, "keep judging the stored objects, into metrics and policy reports")
	flags.StringSliceVar(&o.CopyNamespaces, "copy-namespaces", nil, "namespaces, beside celgate's own, from which generators may copy")
	flags.BoolVar(&provenance, "provenance", true, "record mutations in the annotation celgate.dev/patches")
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "kubeconfig file (default: the Pod's service account)")
	flags.StringVar(&o.Registration.Namespace, "namespace", "celgate-system", "celgate's own namespace, which holds the policy ConfigMaps")
	flags.StringVar(&o.Registration.Name, "name", "celgate", "name of the Service and the webhook configurations; the Secret is NAME-tls")
	flags.StringVar(&o.Registration.Owner, "owner-cluster-role", "", "ClusterRole that owns the webhook configurations, if it exists (default: --name)")
	flags.StringVar(&o.PodName, "pod-name", "", "this replica's name, which no other may have (default: HOSTNAME-PORT)")
	flags.StringVar(&o.Registration.URL, "url", "", "register this https://HOST:PORT instead of the Service")
	flags.StringSliceVar(&o.Registration.FailOpenNamespaces, "fail-open-namespaces", defaultFailOpenNamespaces, "namespaces that are not blocked while celgate is down")
	flags.StringVar(&o.Clients.CAFile, "client-ca", "", "answer only clients whose certificate an authority in this file has signed (default: anyone)")
	flags.StringSliceVar(&o.Clients.Names, "client-names", nil, "common names that --client-ca accepts (default: any)")
	return command
}

// setFromEnvironment gives each flag that is not on the command line the value of its variable.
func setFromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "CELGATE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value, found := os.LookupEnv(variable); found && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	return errors.Join(errs...)
}
