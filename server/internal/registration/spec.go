package registration

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/match"
	"github.com/celgate/celgate/server/store"
)

const (
	// idLength is 80 bits of base32.
	idLength = 16
	// A replica's Lease holds two specs of policies, within 256 KiB of annotations.
	maxSpecBytes = 64 << 10
	// maxRouteParts bounds the routes and their selectors' values, before any time is spent on encoding them.
	maxRouteParts = 100_000
	// maxBundleBytes is about ten authorities. Each entry repeats them.
	maxBundleBytes = 16 << 10
)

// Spec is a desired state of the configurations, which a replica waits for: that the requests for a set
// of policies are sent, or that a certificate is trusted. Replicas of other versions read it, so only add to its JSON,
// and in such a way that one that ignores the addition registers too much.
type Spec struct {
	// ID is listed on the configurations once they meet the spec.
	ID          string           `json:"id"`
	Routes      []publishedRoute `json:"claims,omitempty"`
	Authorities []string         `json:"authorities,omitempty"`
}

type publishedRoute struct {
	Phase policies.Phase `json:"phase"`
	match.Target
	ConvertedTo metav1.GroupVersionResource `json:"convertedTo"`
	Namespaces  *metav1.LabelSelector       `json:"namespaces"`
	FailsClosed bool                        `json:"failsClosed"`
	RunsOnce    bool                        `json:"runsOnce"`
	Objects     *metav1.LabelSelector       `json:"objects,omitempty"`
	Unconverted []string                    `json:"unconverted,omitempty"`
}

// PolicySpec asks for some routes, or for coarser ones if they are too long. An edit that leaves those alone keeps its ID.
func (o Options) PolicySpec(routes Routes) (spec Spec) {
	for candidate := range routes.coarser() {
		parts := 0
		for _, c := range candidate {
			parts += 4 + c.namespaces.size() + c.objects.size()
		}
		if parts > maxRouteParts {
			continue
		}
		// Small specs are the rule, and are not worth compressing to find out.
		spec = o.identified(publish(candidate))
		if parts < 500 || len(EncodeSpecs([]Spec{spec})) <= maxSpecBytes {
			break
		}
	}
	return spec
}

func publish(routes Routes) (spec Spec) {
	for _, r := range slices.SortedFunc(maps.Keys(routes), compareRoutes) {
		c := routes[r]
		published := publishedRoute{r.phase, r.sent, metav1.GroupVersionResource(r.convertedTo), c.namespaces.labelSelector(), c.failsClosed, c.runsOnce, nil, c.unconverted}
		if len(c.objects) > 0 {
			published.Objects = c.objects.labelSelector()
		}
		spec.Routes = append(spec.Routes, published)
	}
	return spec
}

func compareRoutes(a, b route) int {
	if order := cmp.Or(cmp.Compare(b.phase, a.phase), a.sent.Compare(b.sent)); order != 0 {
		return order
	}
	return cmp.Compare(a.convertedTo.String(), b.convertedTo.String())
}

func routesIn(specs []Spec) Routes {
	lists := routeLists{}
	for _, spec := range specs {
		for _, c := range spec.Routes {
			if r := (route{c.Phase, c.Target, schema.GroupVersionResource(c.ConvertedTo)}); c.Resource != "" {
				lists[r] = append(lists[r], entryOptions{selector{}.and(c.Namespaces), selector{}.and(c.Objects), c.FailsClosed, c.RunsOnce, c.Unconverted})
			}
		}
	}
	return lists.combined()
}

// TrustSpec asks that the authorities in some PEM be trusted. Other blocks, such as a key, are left out.
// So are those of a large bundle that have nothing to do with the chain.
func (o Options) TrustSpec(caPEM, chainPEM []byte) Spec {
	authorities, _ := cert.ParseCertsPEM(caPEM) // A certificate.Holder has checked both.
	chain, _ := cert.ParseCertsPEM(chainPEM)
	issuers := slices.DeleteFunc(slices.Clone(authorities), func(authority *x509.Certificate) bool {
		return !slices.ContainsFunc(chain, func(c *x509.Certificate) bool {
			return c.Equal(authority) || bytes.Equal(c.RawIssuer, authority.RawSubject)
		})
	})
	if len(caPEM) > maxBundleBytes && len(issuers) > 0 {
		authorities = issuers
	}
	var spec Spec
	for _, authority := range authorities {
		spec.Authorities = append(spec.Authorities, string(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: authority.Raw})))
	}
	return o.identified(spec)
}

// identified mixes in the address, as entries that lead elsewhere meet no spec.
func (o Options) identified(spec Spec) Spec {
	content, _ := json.Marshal(spec) // It holds nothing that could fail.
	spec.ID = store.Hash(append(content, o.address()...))[:idLength]
	return spec
}

func idsOf(specs []Spec) string {
	var ids []string
	for _, spec := range specs {
		ids = append(ids, spec.ID)
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), " ")
}

func caBundleOf(specs []Spec) []byte {
	var all []string
	for _, spec := range specs {
		all = append(all, spec.Authorities...)
	}
	slices.Sort(all)
	return []byte(strings.Join(slices.Compact(all), ""))
}

// EncodeSpecs gives the value of an annotation. It is compressed, since an object's annotations may total only 256 KiB.
func EncodeSpecs(specs []Spec) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_ = json.NewEncoder(writer).Encode(specs) // Writing to memory cannot fail.
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// DecodeSpecs undoes EncodeSpecs.
func DecodeSpecs(text string) (specs []Spec, err error) {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil {
		return nil, err
	}
	err = json.NewDecoder(reader).Decode(&specs)
	return specs, err
}
