package reports

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/server/cluster"
)

const writeTimeout = 30 * time.Second

// reportStore knows a digest of each of celgate's reports in one API, so that it writes only those that differ.
type reportStore struct {
	*auditor
	api audit.ReportAPI
	// The first watch is of the namespaces' reports, and the second of the cluster's.
	watches [2]*cluster.Watch

	known   sync.Mutex
	digests map[string]map[string]digest // The keys are a namespace and a name.
	changed map[string]bool
}

type digest [sha256.Size]byte

// digestOf covers all that celgate decides. Someone else's labels do not count.
func digestOf(r *audit.Report) digest {
	text, _ := json.Marshal([]any{r.Summary, append([]audit.Result{}, r.Results...), r.Annotations[audit.UnlistedAnnotation]}) // It holds only strings and numbers.
	return sha256.Sum256(text)
}

func watchReports(ctx context.Context, a *auditor, api audit.ReportAPI) *reportStore {
	s := &reportStore{auditor: a, api: api, digests: map[string]map[string]digest{}, changed: map[string]bool{}}
	for i, namespace := range []string{"any", ""} {
		s.watches[i] = a.Cache.Watch(ctx, cluster.Scope{Resource: api.ResourceFor(namespace), Labels: audit.ReportLabel + "=" + a.Name}, cluster.Handler{
			Put: func(object cluster.Object) error {
				var report audit.Report
				err := json.Unmarshal(object.JSON, &report)
				s.note(object.Key, new(digestOf(&report)), true)
				return err
			},
			Delete: func(key cluster.Key) { s.note(key, nil, true) },
		})
	}
	return s
}

// note records a report's digest, or with nil its absence. What the watch shows to differ from the record is looked at again.
func (s *reportStore) note(key cluster.Key, d *digest, watched bool) {
	s.known.Lock()
	defer s.known.Unlock()
	inNamespace := s.digests[key.Namespace]
	if old, found := inNamespace[key.Name]; d == nil && !found || d != nil && found && old == *d {
		return
	}
	if watched {
		s.changed[key.Namespace] = true
	}
	switch {
	case d == nil && len(inNamespace) == 1:
		delete(s.digests, key.Namespace)
	case d == nil:
		delete(inNamespace, key.Name)
	case inNamespace == nil:
		s.digests[key.Namespace] = map[string]digest{key.Name: *d}
	default:
		inNamespace[key.Name] = *d
	}
}

func (s *reportStore) takeChanged() (changed map[string]bool) {
	s.known.Lock()
	defer s.known.Unlock()
	changed, s.changed = s.changed, map[string]bool{}
	return changed
}

// isSynced passes over the cluster's reports if only the other CRD is installed.
func (s *reportStore) isSynced() bool {
	return s.watches[0].State().Synced && (s.watches[1].State().Synced || s.lacksClusterReports())
}

func (s *reportStore) lacksClusterReports() bool {
	return apierrors.IsNotFound(s.watches[1].State().Err)
}

func (s *reportStore) fault() error {
	if s.lacksClusterReports() {
		return s.watches[0].Fault(cluster.Grace)
	}
	return cmp.Or(s.watches[0].Fault(cluster.Grace), s.watches[1].Fault(cluster.Grace))
}

func (s *reportStore) stop() {
	for _, w := range s.watches {
		w.Stop()
	}
}

// set makes a namespace's reports the given ones. It deletes last, so that no finding is missing while they are split anew.
func (s *reportStore) set(ctx context.Context, namespace string, reports iter.Seq[*audit.Report]) error {
	s.known.Lock()
	stored := maps.Clone(s.digests[namespace])
	s.known.Unlock()
	for report := range reports {
		wanted := digestOf(report)
		if stored[report.Name] != wanted {
			if err := s.apply(ctx, report, wanted); err != nil {
				return fmt.Errorf("cannot write the %s %s: %w", report.Kind, cluster.Key{Namespace: namespace, Name: report.Name}, err)
			}
		}
		delete(stored, report.Name)
	}
	for name := range stored {
		err := s.Writer.Dynamic.Resource(s.api.ResourceFor(namespace)).Namespace(namespace).Delete(ctx, name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("cannot delete the report %s: %w", cluster.Key{Namespace: namespace, Name: name}, err)
		}
		s.metrics.writes.WithLabelValues("delete").Inc()
		s.note(cluster.Key{Namespace: namespace, Name: name}, nil, false)
	}
	return nil
}

// apply always sends the results, even if there are none, so that it takes back any that someone else has put there.
func (s *reportStore) apply(ctx context.Context, report *audit.Report, d digest) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	body, err := json.Marshal(struct {
		*audit.Report
		Results []audit.Result `json:"results"`
	}{report, append([]audit.Result{}, report.Results...)})
	if err != nil {
		return err
	}
	var created bool
	err = s.Writer.Request(http.MethodPatch, s.api.ResourceFor(report.Namespace), report.Namespace).Name(report.Name).
		SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Param("fieldManager", "celgate").Param("force", "true").Body(body).Do(ctx).WasCreated(&created).Error()
	// A namespace that is going takes its reports with it.
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err) {
		return nil
	}
	if err == nil {
		s.metrics.writes.WithLabelValues(map[bool]string{true: "create", false: "update"}[created]).Inc()
		s.note(cluster.Key{Namespace: report.Namespace, Name: report.Name}, &d, false)
	}
	return err
}
