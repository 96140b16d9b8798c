package kinds

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	kubejson "sigs.k8s.io/json"
)

// scalarShape has shortcuts for the common types, and really decodes and encodes the rest: times, bytes, raw JSON.
func scalarShape(t reflect.Type) shape {
	switch {
	case t == reflect.TypeFor[intstr.IntOrString]():
		return shape{canonical: canonicalIntOrString, zero: int64(0)}
	case t.Kind() == reflect.String:
		return shape{canonical: is[string], zero: ""}
	case t.Kind() == reflect.Bool:
		return shape{canonical: is[bool], zero: false}
	case t.Kind() == reflect.Int32:
		return shape{canonical: canonicalInt32, zero: int64(0)}
	case t.Kind() == reflect.Int64:
		return shape{canonical: canonicalInt64, zero: int64(0)}
	}
	canonical := func(value any) (any, bool) { return roundTrip(t, value) }
	zero, _ := canonical(nil)
	return shape{canonical: canonical, zero: zero}
}

func is[T any](value any) (any, bool) {
	_, ok := value.(T)
	return value, ok
}

func canonicalInt64(value any) (any, bool) {
	if _, ok := value.(float64); ok {
		// JSON writes 2.0 as 2.
		return roundTrip(reflect.TypeFor[int64](), value)
	}
	return is[int64](value)
}

func canonicalInt32(value any) (any, bool) {
	value, ok := canonicalInt64(value)
	number, _ := value.(int64)
	return value, ok && math.MinInt32 <= number && number <= math.MaxInt32
}

func canonicalIntOrString(value any) (any, bool) {
	if _, ok := value.(string); ok {
		return value, true
	}
	return canonicalInt32(value)
}

// canonicalResource is for the quantities of a ResourceList, which defaulting rounds up to thousandths.
func canonicalResource(value any) (any, bool) {
	written, ok := value.(string)
	if !ok {
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, false
		}
		written = string(encoded)
	}
	quantity, err := resource.ParseQuantity(strings.Trim(written, " "))
	if err != nil {
		return nil, false
	}
	quantity.RoundUp(resource.Milli)
	return quantity.String(), true
}

func roundTrip(t reflect.Type, value any) (any, bool) {
	decoded := reflect.New(t).Interface()
	var encoded any
	if transcode(value, decoded) != nil || transcode(decoded, &encoded) != nil {
		return nil, false
	}
	if reflect.DeepEqual(encoded, value) {
		return value, true
	}
	return encoded, true
}

// transcode copies a value through JSON, with kube-apiserver's case-sensitive decoder.
func transcode(from, into any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return kubejson.UnmarshalCaseSensitivePreserveInts(encoded, into)
}
