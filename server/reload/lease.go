package reload

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/celgate/celgate/server/replica"
	"github.com/celgate/celgate/server/rounds"
)

const leaseTimeout = 5 * time.Second

// reporter keeps the replica's Lease renewed and true, without holding up a reload.
type reporter struct {
	lease  replica.Lease
	loop   rounds.Loop
	latest atomic.Pointer[replica.Report]
}

func (r *reporter) report(report replica.Report) {
	if previous := r.latest.Swap(&report); !reflect.DeepEqual(previous, &report) {
		r.loop.Trigger()
	}
}

// run removes the Lease when the context ends.
func (r *reporter) run(ctx context.Context, log *zap.Logger) {
	failed := func(err error) { log.Error("could not write this replica's Lease", zap.Error(err)) }
	r.loop.Run(ctx, func(ctx context.Context) error {
		r.loop.TriggerAt(time.Now().Add(replica.RenewEvery))
		ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
		defer cancel()
		return r.lease.Write(ctx, *r.latest.Load())
	}, failed)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTimeout)
	defer cancel()
	if err := r.lease.Delete(ctx); err != nil {
		failed(err)
	}
}
