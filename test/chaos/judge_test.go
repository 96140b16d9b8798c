package main

import (
	"errors"
	"testing"
	"time"
)

func TestOnlyRefusalsInAnOutageAreExcused(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	outages, err := []outage{{"down", at(10), at(20)}}, errors.New("mishap")
	for title, test := range map[string]struct {
		mishap
		excused bool
	}{
		"in flight when it began": {mishap{at(9), at(11), err, false}, true},
		"before":                  {mishap{at(8), at(9), err, false}, false},
		"after":                   {mishap{at(21), at(22), err, false}, false},
		"admitted during it":      {mishap{at(12), at(13), err, true}, false},
	} {
		if got := (&traffic{mishaps: []mishap{test.mishap}}).judge(outages); (got == nil) != test.excused {
			t.Errorf("%s: got %v", title, got)
		}
	}
}

func TestGrowthIsNotFlat(t *testing.T) {
	if err := flat("warming up", []float64{1, 5, 10, 10, 10, 11, 10, 11}, 2); err != nil {
		t.Error(err)
	}
	if flat("a leak", []float64{1, 2, 3, 4, 5, 6, 7, 8}, 2) == nil {
		t.Error("a leak passed")
	}
}
