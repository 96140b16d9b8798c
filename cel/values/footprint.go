package values

import "bytes"

// Parse is quick, but takes up to this much memory for each value, however short its text.
const bytesPerParsedValue = 400

// manyValues is where that becomes too much. Kubernetes can send thirty times as many.
const manyValues = 100_000

// Unstructured content takes about this much, once it is wrapped. A map with entries takes more.
const bytesPerUnstructuredValue, bytesPerFilledMap = 100, 400

// HasManyValues reports whether JSON text should be read as unstructured content, which is slower and smaller.
func HasManyValues(text []byte) bool {
	if len(text) < manyValues {
		return false
	}
	count, _ := countValues(text)
	return count > manyValues
}

// Footprint estimates the memory that JSON text takes once it is read in the way that HasManyValues advises.
func Footprint(text []byte) int {
	count, filledMaps := countValues(text)
	if count > manyValues {
		return count*bytesPerUnstructuredValue + filledMaps*bytesPerFilledMap
	}
	return count * bytesPerParsedValue
}

// countValues gives an upper bound. It takes the time to step over strings only where the count is large.
func countValues(text []byte) (count, filledMaps int) {
	count = bytes.Count(text, []byte(",")) + bytes.Count(text, []byte("[")) + bytes.Count(text, []byte("{"))
	if count < manyValues/20 {
		return count, 0
	}
	count = 0
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == ',' || c == '[' || c == '{'):
			count++
			if c == '{' && !bytes.HasPrefix(text[i:], []byte("{}")) {
				filledMaps++
			}
		}
	}
	return count, filledMaps
}
