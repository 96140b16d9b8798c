// Package library tests the built-in policies in a real cluster: in kube-apiserver's own plugins, and through the chart.
package library
