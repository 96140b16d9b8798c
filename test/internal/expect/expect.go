// Package expect has the checks that the tests against a real cluster share.
package expect

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Must panics on an error. Unlike an exit, that stops the servers that were started.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Text fails unless a text, or an error's text, holds all that is wanted.
func Text(got any, wanted ...string) error {
	for _, want := range wanted {
		if !strings.Contains(fmt.Sprint(got), want) {
			return fmt.Errorf("want %q in:\n%v", want, got)
		}
	}
	return nil
}

// Eventually tries until there is no error, for at most three minutes, and otherwise gives the last one.
func Eventually(ctx context.Context, try func() error) (err error) {
	ended := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) {
		err = try()
		return err == nil, nil
	})
	return cmp.Or(err, ended)
}
