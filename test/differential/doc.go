// Package differential holds celgate to k8s.io/apiserver's own evaluator on generated expressions, policies and objects.
//
// The tests run a fixed range of seeds. The fuzz targets take any seed, for as long as `make fuzz` lets them.
package differential
