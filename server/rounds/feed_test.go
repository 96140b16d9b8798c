package rounds

import (
	"context"
	"testing"
)

func TestFeedGivesTheLatestAndEndsWithItsReader(t *testing.T) {
	var feed Feed[int]
	feed.Publish(1)
	ctx, stop := context.WithCancel(t.Context())
	reader := feed.Read(ctx)
	if got := <-reader; got != 1 {
		t.Errorf("a new reader got %d", got)
	}
	feed.Publish(2)
	feed.Publish(3)
	if got := <-reader; got != 3 {
		t.Errorf("a slow reader got %d", got)
	}
	stop()
	if got, open := <-reader; open {
		t.Errorf("got %d after the end", got)
	}
	feed.Publish(4)
}
