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
	// A replica's Lease holds two needs of policies, within 256 KiB of annotations.
	maxNeedBytes = 64 << 10
	// maxClaimParts bounds the claims and their selectors' values, before any time is spent on encoding them.
	maxClaimParts = 100_000
	// maxBundleBytes is about ten authorities. Each entry repeats them.
	maxBundleBytes = 16 << 10
)

// Need is something that a replica asks of the configurations before it relies on it: that the requests for a set
// of policies are sent, or that a certificate is trusted. Replicas of other versions read it, so only add to its JSON,
// and in such a way that one that ignores the addition registers too much.
type Need struct {
	// ID is listed on the configurations once they meet the need.
	ID          string           `json:"id"`
	Claims      []publishedClaim `json:"claims,omitempty"`
	Authorities []string         `json:"authorities,omitempty"`
}

type publishedClaim struct {
	Phase policies.Phase `json:"phase"`
	match.Target
	ConvertedTo metav1.GroupVersionResource `json:"convertedTo"`
	Namespaces  *metav1.LabelSelector       `json:"namespaces"`
	FailsClosed bool                        `json:"failsClosed"`
	RunsOnce    bool                        `json:"runsOnce"`
	Objects     *metav1.LabelSelector       `json:"objects,omitempty"`
	Unconverted []string                    `json:"unconverted,omitempty"`
}

// PolicyNeed asks for some claims, or for coarser ones if they are too long. An edit that leaves those alone keeps its ID.
func (o Options) PolicyNeed(claims Claims) (need Need) {
	for candidate := range claims.coarser() {
		parts := 0
		for _, c := range candidate {
			parts += 4 + c.namespaces.size() + c.objects.size()
		}
		if parts > maxClaimParts {
			continue
		}
		// Small needs are the rule, and are not worth compressing to find out.
		if need = o.identified(publish(candidate)); parts < 500 || len(EncodeNeeds([]Need{need})) <= maxNeedBytes {
			break
		}
	}
	return need
}

func publish(claims Claims) (need Need) {
	for _, r := range slices.SortedFunc(maps.Keys(claims), compareRoutes) {
		c := claims[r]
		published := publishedClaim{r.phase, r.sent, metav1.GroupVersionResource(r.convertedTo), c.namespaces.labelSelector(), c.failsClosed, c.runsOnce, nil, c.unconverted}
		if len(c.objects) > 0 {
			published.Objects = c.objects.labelSelector()
		}
		need.Claims = append(need.Claims, published)
	}
	return need
}

func compareRoutes(a, b route) int {
	if order := cmp.Or(cmp.Compare(b.phase, a.phase), a.sent.Compare(b.sent)); order != 0 {
		return order
	}
	return cmp.Compare(a.convertedTo.String(), b.convertedTo.String())
}

func claimsIn(needs []Need) Claims {
	lists := claimLists{}
	for _, need := range needs {
		for _, c := range need.Claims {
			if r := (route{c.Phase, c.Target, schema.GroupVersionResource(c.ConvertedTo)}); c.Resource != "" {
				lists[r] = append(lists[r], claim{selector{}.and(c.Namespaces), selector{}.and(c.Objects), c.FailsClosed, c.RunsOnce, c.Unconverted})
			}
		}
	}
	return lists.combined()
}

// TrustNeed asks that the authorities in some PEM be trusted. Other blocks, such as a key, are left out.
// So are those of a large bundle that have nothing to do with the chain.
func (o Options) TrustNeed(caPEM, chainPEM []byte) Need {
	authorities, _ := cert.ParseCertsPEM(caPEM) // a certificate.Holder has checked both
	chain, _ := cert.ParseCertsPEM(chainPEM)
	issuers := slices.DeleteFunc(slices.Clone(authorities), func(authority *x509.Certificate) bool {
		return !slices.ContainsFunc(chain, func(c *x509.Certificate) bool {
			return c.Equal(authority) || bytes.Equal(c.RawIssuer, authority.RawSubject)
		})
	})
	if len(caPEM) > maxBundleBytes && len(issuers) > 0 {
		authorities = issuers
	}
	var need Need
	for _, authority := range authorities {
		need.Authorities = append(need.Authorities, string(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: authority.Raw})))
	}
	return o.identified(need)
}

// identified mixes in the address, as entries that lead elsewhere meet no need.
func (o Options) identified(need Need) Need {
	content, _ := json.Marshal(need) // it holds nothing that could fail
	need.ID = store.Hash(append(content, o.address()...))[:idLength]
	return need
}

func idsOf(needs []Need) string {
	var ids []string
	for _, need := range needs {
		ids = append(ids, need.ID)
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), " ")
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
