package kinds

// Same reports whether two values are equal scalars, or the very same map or slice.
func Same(a, b any) bool { return same(a, b) }
