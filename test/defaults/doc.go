// Package defaults holds policies/kinds to a real kube-apiserver and to the real typed decoder.
package defaults
