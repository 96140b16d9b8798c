// Package names makes names for generated objects.
package names

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Shorten fits a name into limit bytes. A longer one ends in a hash of the whole, so that it stays distinct.
func Shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	hash := fmt.Sprintf("-%.5x", sha256.Sum256([]byte(name)))
	return strings.TrimRight(name[:limit-len(hash)], ".-") + hash
}
