package registration

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
)

// idLength is 80 bits of base32.
const idLength = 16

// Need is something that a replica asks of the configurations before it relies on it: that the requests for a set
// of policies are sent, or that a certificate is trusted. Replicas of other versions read it, so only add to its JSON.
type Need struct {
	// ID is listed on the configurations once they meet the need.
	ID          string           `json:"id"`
	Claims      []PublishedClaim `json:"claims,omitempty"`
	Authorities []string         `json:"authorities,omitempty"`
}

// PublishedClaim is all that a set of policies asks of one route.
type PublishedClaim struct {
	Phase       policies.Phase              `json:"phase"`
	Group       string                      `json:"group"`
	Version     string                      `json:"version"`
	Resource    string                      `json:"resource"`
	Subresource string                      `json:"subresource"`
	Operation   v1.OperationType            `json:"operation"`
	Scope       v1.ScopeType                `json:"scope"`
	ConvertedTo metav1.GroupVersionResource `json:"convertedTo"`
	Namespaces  *metav1.LabelSelector       `json:"namespaces"`
	FailsClosed bool                        `json:"failsClosed"`
	RunsOnce    bool                        `json:"runsOnce"`
}

func (c PublishedClaim) route() route {
	return route{target{c.Group, c.Version, c.Resource, c.Subresource, c.Operation, c.Scope}, schema.GroupVersionResource(c.ConvertedTo)}
}

func (c PublishedClaim) claim() claim {
	return claim{selector{}.and(c.Namespaces), c.FailsClosed, c.RunsOnce}
}

// PolicyNeed asks for the requests that a demand's policies may match. An edit that leaves those alone keeps its ID.
func (o Options) PolicyNeed(demand Demand) Need {
	var need Need
	for _, phase := range []policies.Phase{policies.Validating, policies.Mutating} {
		byRoute := claimsOf(phase, demand)
		for _, r := range slices.SortedFunc(maps.Keys(byRoute), compareRoutes) {
			c, t := combine(byRoute[r]), r.sent
			need.Claims = append(need.Claims, PublishedClaim{
				phase, t.group, t.version, t.resource, t.subresource, t.operation, t.scope, metav1.GroupVersionResource(r.convertedTo),
				c.namespaces.labelSelector(), c.failsClosed, c.runsOnce,
			})
		}
	}
	return o.identified(need)
}

// TrustNeed asks that the authorities in some PEM be trusted. Other blocks, such as a key, are left out.
func (o Options) TrustNeed(caPEM []byte) Need {
	var need Need
	authorities, _ := cert.ParseCertsPEM(caPEM) // a certificate.Holder has checked it
	for _, authority := range authorities {
		need.Authorities = append(need.Authorities, string(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: authority.Raw})))
	}
	return o.identified(need)
}

// identified mixes in the address, as entries that lead elsewhere meet no need.
func (o Options) identified(need Need) Need {
	content, _ := json.Marshal(need) // it holds nothing that could fail
	need.ID = cluster.Hash(append(content, o.address()...))[:idLength]
	return need
}

func compareRoutes(a, b route) int {
	return cmp.Or(compareTargets(a.sent, b.sent), cmp.Compare(a.convertedTo.String(), b.convertedTo.String()))
}

func caBundleOf(needs []Need) []byte {
	var all []string
	for _, need := range needs {
		all = append(all, need.Authorities...)
	}
	slices.Sort(all)
	return []byte(strings.Join(slices.Compact(all), ""))
}

// EncodeNeeds gives the value of an annotation. It is compressed, since an object's annotations may total only 256 KiB.
func EncodeNeeds(needs []Need) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_ = json.NewEncoder(writer).Encode(needs) // writing to memory cannot fail
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// DecodeNeeds undoes EncodeNeeds.
func DecodeNeeds(text string) (needs []Need, err error) {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil {
		return nil, err
	}
	err = json.NewDecoder(reader).Decode(&needs)
	return needs, err
}
