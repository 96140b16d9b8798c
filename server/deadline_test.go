package server

import (
	"context"
	"errors"
	"testing"
	"time"
)

// cel-go and client-go derive contexts from a request's. The standard library panics if the parent is done without an error.
func TestAStoppedDeadlineHasAnError(t *testing.T) {
	for _, waitedOn := range []bool{true, false} {
		d := &deadline{Context: t.Context(), start: time.Now(), allowed: time.Hour}
		if waitedOn {
			d.Done()
		}
		if err := d.Err(); err != nil {
			t.Fatalf("before it is stopped: %v", err)
		}
		d.stop()
		if err := d.Err(); !errors.Is(err, context.Canceled) {
			t.Fatalf("waited on: %v: the error is %v", waitedOn, err)
		}
		<-d.Done()
	}
}
