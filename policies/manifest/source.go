package manifest

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// decodeText also returns the text with a fault, so that the fault can be given a line.
func decodeText(data []byte) (string, *Fault) {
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
