package cel

import (
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/api/resource"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// Policies parse the same few patterns and quantities from their params on every request.
var (
	patterns   = parseCache[regexp.Regexp]{size: patternSize, parse: regexp.Compile}
	quantities = parseCache[resource.Quantity]{size: func(string) uint64 { return 0 }, parse: func(text string) (*resource.Quantity, error) {
		q, err := resource.ParseQuantity(text)
		return &q, err
	}}
)

// Requests can bring such texts too, so a cache is bounded: it starts over when full, and passes over large ones.
const (
	maxCached, maxCachedLength     = 1024, 512
	maxCachedBytes, maxCachedEntry = 32 << 20, 1 << 20
)

type parseCache[T any] struct {
	size   func(string) uint64 // It estimates the memory of the parsed text.
	parse  func(string) (*T, error)
	parsed sync.Map // It maps a string to a *T.
	bytes  atomic.Uint64
}

// get returns nil for a text that is too large or does not parse. The caller must not change the result.
func (c *parseCache[T]) get(text string) *T {
	if len(text) > maxCachedLength {
		return nil
	}
	if known, ok := c.parsed.Load(text); ok {
		return known.(*T)
	}
	size := c.size(text)
	if size > maxCachedEntry {
		return nil
	}
	text = strings.Clone(text) // It may be part of a much longer one.
	parsed, err := c.parse(text)
	if err != nil {
		parsed = nil
	}
	if c.bytes.Add(max(size, maxCachedBytes/maxCached)) > maxCachedBytes {
		c.parsed.Clear()
		c.bytes.Store(0)
	}
	c.parsed.Store(text, parsed)
	return parsed
}

// quantity returns nil for a text that the cache does not take.
func (f *Frame) quantity(text string) ref.Val {
	cached := quantities.get(text)
	if cached == nil {
		return nil
	}
	// A comparison may rewrite a Quantity's fields, but not the decimal that one points to.
	if len(f.quantities) == maxCached {
		f.quantities = nil // This leaves a loop's earlier turns to the garbage collector.
	}
	f.quantities = append(f.quantities, *cached)
	return apiservercel.Quantity{Quantity: &f.quantities[len(f.quantities)-1]}
}
