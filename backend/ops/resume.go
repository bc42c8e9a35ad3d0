package ops

import (
	"context"
	"log/slog"
	"time"

	"flotilla/backend/cloud"
	"flotilla/backend/transport"
)

// Get returns one operation of the journal.
func (r *Runner) Get(id string) (*cloud.Operation, error) {
	if !r.journal.has(id) {
		return nil, cloud.Invalidf("there is no operation %q", id)
	}
	r.scanning.Lock()
	defer r.scanning.Unlock()
	if r.mayHaveChanged(id) {
		r.publish(r.journal.load(id))
	}
	op, _, _ := r.state(id)
	return op, nil
}

// adopt starts driving an unfinished operation, unless another process does.
// It returns this process's driver of it, if there is one.
func (r *Runner) adopt(id string, m mode) (*driver, error) {
	r.scanning.Lock()
	defer r.scanning.Unlock()
	op, d, _ := r.state(id)
	if d != nil {
		if d.raise(m) {
			return d, nil
		}
		<-d.ended
	}
	if len(op.Steps) == 0 || op.State.Final() || r.ctx.Err() != nil {
		return nil, nil
	}
	if err := r.Reaches(op); err != nil {
		return nil, err
	}
	lock, err := r.journal.lock(id)
	if lock == nil {
		return nil, err
	}
	// One that has come to rest meanwhile keeps its reason until it is confirmed.
	if op = r.journal.load(id); len(op.Steps) == 0 || op.State.Final() || op.State != cloud.OpRunning && m < confirmed {
		unlock(lock, op)
		r.publish(op)
		return nil, nil
	}
	op.Interrupted = true
	if op.State != cloud.OpRunning {
		op.State, op.Status, op.Error, op.EndedAt = cloud.OpRunning, cloud.OpRunning.Status(), "", time.Time{}
	}
	return r.launch(op, lock, m), nil
}

// adoptAbandoned takes up the running operations that no process drives.
func (r *Runner) adoptAbandoned(m mode) ([]*driver, error) {
	if err := r.Scan(); err != nil {
		return nil, err
	}
	var drivers []*driver
	for _, op := range r.List() {
		if op.State != cloud.OpRunning || r.Reaches(op) != nil {
			continue
		}
		d, err := r.adopt(op.ID, m)
		if err != nil {
			return nil, err
		}
		if d != nil {
			drivers = append(drivers, d)
		}
	}
	return drivers, nil
}

// Watch follows the journal until Close, and goes on watching every operation
// that loses its process. It sends nothing.
func (r *Runner) Watch() {
	r.workers.Go(func() {
		for ok := true; ok; ok = transport.Sleep(r.ctx, r.Poll) == nil {
			if _, err := r.adoptAbandoned(watching); err != nil {
				slog.Warn("watching the journal", "error", err)
			}
		}
	})
}

// CatchUp reads the journal and asks the cloud once about each abandoned
// operation, for as long as the context allows.
func (r *Runner) CatchUp(ctx context.Context) error {
	drivers, err := r.adoptAbandoned(glancing)
	for _, d := range drivers {
		if mode(d.mode.Load()) == glancing {
			select {
			case <-d.ended:
			case <-ctx.Done():
			}
		}
	}
	return err
}

// Resume checks an unfinished operation again and sends its remaining steps, for
// which the caller has the user's confirmation.
func (r *Runner) Resume(id string) error {
	d, err := r.take(id, confirmed)
	if op, _, _ := r.state(id); err == nil && d == nil {
		return cloud.Failf("%s cannot be continued here: it is %s, or another flotilla drives it", id, op.State)
	}
	return err
}

func (r *Runner) take(id string, m mode) (*driver, error) {
	if _, err := r.Get(id); err != nil {
		return nil, err
	}
	return r.adopt(id, m)
}

// Wait shows each state of an operation to seen, until it stops running or seen
// returns false. It takes over from a process that dies or stops. With send, it
// also resumes an operation that is waiting or unknown.
func (r *Runner) Wait(ctx context.Context, id string, send bool, seen func(*cloud.Operation) bool) (*cloud.Operation, error) {
	m := watching
	if send {
		m = confirmed
	}
	var last *cloud.Operation
	// owed is true until the confirmation has reached a driver.
	for owed := send; ; {
		if op, d, _ := r.state(id); owed || op == nil || d == nil && op.State == cloud.OpRunning {
			d, err := r.take(id, m)
			if err != nil {
				return op, err
			}
			owed = owed && d == nil
		}
		op, d, changed := r.state(id)
		atRest := d == nil && op.State != cloud.OpRunning && (!owed || op.State.Final() || len(op.Steps) == 0)
		if op != last && !seen(op) || atRest {
			return op, nil
		}
		last = op
		select {
		case <-changed:
		case <-time.After(r.Poll):
		case <-ctx.Done():
			return op, ctx.Err()
		case <-r.ctx.Done():
			return op, r.ctx.Err()
		}
	}
}

// Dismiss closes an operation for good. It undoes nothing in the cloud.
func (r *Runner) Dismiss(id string) error {
	if _, err := r.Get(id); err != nil {
		return err
	}
	r.scanning.Lock()
	defer r.scanning.Unlock()
	if _, d, _ := r.state(id); d != nil {
		d.cancel()
		<-d.ended
	}
	lock, err := r.journal.lock(id)
	if err != nil {
		return err
	}
	if lock == nil {
		return cloud.Failf("%s is being driven by another flotilla; dismiss it there, or stop that one", id)
	}
	op := r.journal.load(id)
	defer unlock(lock, op)
	if op.State.Final() {
		return cloud.Invalidf("%s has already ended as %s", id, op.State)
	}
	if len(op.Steps) == 0 {
		if err := r.journal.setAside(id); err != nil {
			return err
		}
	}
	op.State, op.Status, op.EndedAt = cloud.OpDismissed, cloud.OpDismissed.Status(), time.Now()
	if err := r.journal.save(op); err != nil {
		return err
	}
	r.publish(op.Clone())
	return nil
}
