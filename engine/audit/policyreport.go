package audit

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"iter"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// ReportAPI is one of the two APIs of policy reports. Their fields are the same.
type ReportAPI struct {
	schema.GroupVersion
	// Kind and Resource are those for a namespace. Those for the cluster start with "Cluster" and "cluster".
	Kind, Resource string
}

// The two APIs. ReportAPIs has the newer one first.
var (
	OpenReports   = ReportAPI{schema.GroupVersion{Group: "openreports.io", Version: "v1alpha1"}, "Report", "reports"}
	PolicyReports = ReportAPI{schema.GroupVersion{Group: "wgpolicyk8s.io", Version: "v1alpha2"}, "PolicyReport", "policyreports"}
	ReportAPIs    = []ReportAPI{OpenReports, PolicyReports}
)

// ResourceFor gives the resource of a namespace's reports, or of the cluster's for an empty name.
func (api ReportAPI) ResourceFor(namespace string) schema.GroupVersionResource {
	if namespace == "" {
		return api.WithResource("cluster" + api.Resource)
	}
	return api.WithResource(api.Resource)
}

const (
	// ReportLabel has the name of the installation that keeps a report.
	ReportLabel = "celgate.dev/report"
	// UnlistedAnnotation counts the failures that are in a report's summary and not among its results.
	UnlistedAnnotation = "celgate.dev/unlisted"
)

// Report lists failures and errors, and counts the rest. It has no times, so the same findings always give the same report.
type Report struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Summary           map[Status]int `json:"summary"`
	Results           []Result       `json:"results,omitempty"`
}

// Result is one line of a Report.
type Result struct {
	Source     string                   `json:"source"`
	Policy     string                   `json:"policy"`
	Rule       string                   `json:"rule,omitempty"`
	Result     Status                   `json:"result"`
	Severity   string                   `json:"severity,omitempty"`
	Category   string                   `json:"category,omitempty"`
	Message    string                   `json:"message"`
	Resources  []corev1.ObjectReference `json:"resources"`
	Properties map[string]string        `json:"properties,omitempty"`
}

// reportBytes is the size past which a namespace's results are split. etcd takes 1.5 MiB, and a change rewrites a whole report.
const reportBytes = 256 << 10

// resultBytes is about the size of a result without its message.
const resultBytes = 400

// Reports yields those of one namespace's subjects, which list at most limit results together.
// A subject's place follows from its name, so a change to one rewrites one report. name is the installation's.
func (l *Ledger) Reports(api ReportAPI, name, namespace string, subjects []Subject, limit int) iter.Seq[*Report] {
	// The limit falls on the same subjects whatever the number of reports.
	listed, bytes, results := 0, 0, 0
	for ; listed < len(subjects) && results < limit; listed++ {
		for _, e := range subjects[listed].Entries {
			if e.IsListed() {
				results, bytes = results+1, bytes+resultBytes+len(subjects[listed].Name)+len(subjects[listed].Message(e))
			}
		}
	}
	count := uint32(1)
	for bytes > int(count)*reportBytes {
		count *= 2
	}
	parts := make([][]int, count)
	for i, s := range subjects {
		part := crc32.ChecksumIEEE([]byte(s.Kind+"/"+s.Name)) % count
		parts[part] = append(parts[part], i)
	}
	return func(yield func(*Report) bool) {
		for part, members := range parts {
			report, unlisted := newReport(api, name, namespace, part), 0
			for _, i := range members {
				for _, e := range subjects[i].Entries {
					report.Summary[e.Status]++
					if e.IsListed() && i < listed {
						report.Results = append(report.Results, l.resultOf(subjects[i], e))
					} else if e.IsListed() {
						unlisted++
					}
				}
			}
			if unlisted > 0 {
				report.Annotations = map[string]string{UnlistedAnnotation: strconv.Itoa(unlisted)}
			}
			if members != nil && !yield(report) {
				return
			}
		}
	}
}

func newReport(api ReportAPI, name, namespace string, part int) *Report {
	kind := api.Kind
	if namespace == "" {
		kind = "Cluster" + kind
	}
	return &Report{
		TypeMeta: metav1.TypeMeta{APIVersion: api.String(), Kind: kind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: fmt.Sprintf("%s-%d", name, part), Labels: map[string]string{"app.kubernetes.io/managed-by": "celgate", ReportLabel: name},
		},
		Summary: map[Status]int{Pass: 0, Fail: 0, Error: 0, Skip: 0, "warn": 0},
	}
}

// NoPolicy stands for the policy of an object that could not be judged at all. No policy can have this name.
const NoPolicy = "(none)"

func (l *Ledger) resultOf(s Subject, e Entry) Result {
	p := l.Policy(e.Policy)
	return Result{
		Source: "celgate", Policy: cmp.Or(e.Policy, NoPolicy), Rule: e.Binding, Result: e.Status, Severity: p.Severity(), Category: p.Category(),
		Message: s.Message(e), Properties: map[string]string{"outcome": string(e.Outcome)},
		Resources: []corev1.ObjectReference{{APIVersion: s.APIVersion, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name, UID: types.UID(s.UID)}},
	}
}
