package policies

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
)

// MaxSourceBytes is the size of the largest Source that is read.
const MaxSourceBytes = 32 << 20

// Source is a file, or a key of a ConfigMap, that holds YAML or JSON documents.
type Source struct {
	Name string
	Data []byte
	// InConfigMap makes an error of each document that is not a policy or a binding.
	InConfigMap bool
}

// ConfigMapSources returns every key of a policy ConfigMap, in order, named namespace/name/key.
func ConfigMapSources(cm *corev1.ConfigMap) []Source {
	var sources []Source
	add := func(key string, data []byte) {
		sources = append(sources, Source{Name: path.Join(cm.Namespace, cm.Name, key), Data: data, InConfigMap: true})
	}
	for _, key := range slices.Sorted(maps.Keys(cm.Data)) {
		add(key, []byte(cm.Data[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(cm.BinaryData)) {
		add(key, cm.BinaryData[key])
	}
	return sources
}

// decodeText also returns the text with a fault, so that the fault can be given a line.
func decodeText(data []byte) (string, *fault) {
	if len(data) > MaxSourceBytes {
		return "", unreadable(0, errTooLarge.Error())
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", unreadable(0, err.Error())
	}
	text := string(decoded)
	if offset := strings.IndexByte(text, 0); offset >= 0 {
		return text[:offset], unreadable(offset, "this is binary data, not YAML or JSON: it has a NUL byte")
	}
	if !utf8.ValidString(text) {
		return text, unreadable(strings.IndexRune(text, utf8.RuneError), "invalid UTF-8: save the file as UTF-8")
	}
	return text, nil
}
