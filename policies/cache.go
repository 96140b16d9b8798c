package policies

import "crypto/sha256"

// cache carries results from one load to the next, and forgets those that the next does not use.
type cache struct {
	previous, current map[cacheKey]cached
	// used collects the keys that the result now being computed asks for.
	used []cacheKey
}

// cacheKey holds all that a result depends on.
type cacheKey struct {
	level       cacheLevel
	digest      [sha256.Size]byte
	inConfigMap bool
	settings
}

type cacheLevel int

const (
	wholeText cacheLevel = iota
	oneDocument
	oneObject
)

type cached struct {
	result any
	uses   []cacheKey
}

// remember returns the result that key had in the previous load, or else computes it.
func remember[T any](c *cache, key cacheKey, compute func() T) T {
	c.used = append(c.used, key)
	if found, known := c.previous[key]; known {
		c.keep(key, found)
		return found.result.(T)
	}
	if found, known := c.current[key]; known {
		return found.result.(T)
	}
	outer := c.used
	c.used = nil
	result := compute()
	c.current[key] = cached{result, c.used}
	c.used = outer
	return result
}

// keep also keeps a result's parts, which will be needed when one of them changes.
func (c *cache) keep(key cacheKey, found cached) {
	c.current[key] = found
	for _, part := range found.uses {
		c.keep(part, c.previous[part])
	}
}
