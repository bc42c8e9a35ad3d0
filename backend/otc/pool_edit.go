package otc

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"flotilla/backend/cloud"
	"flotilla/backend/plans"
	"flotilla/backend/spec"
	"flotilla/backend/steps"
	"flotilla/backend/transport"
)

var updatePool = api{"UpdateNodePool", cce, "PUT " + clusterPath + "/nodepools/{pools}"}

// poolUpdate is a pool on its way back to CCE.
type poolUpdate struct {
	count                 int
	template, autoscaling fields
}

// updatePool reads the target pool, lets change alter it and sends all of it
// back. Every update also sets the size, and what is left out may be cleared.
func (c *client) updatePool(ctx context.Context, run *cloud.Run, change func(*poolRecord, *poolUpdate) error) error {
	w, err := c.readPool(ctx, run.Target)
	if err != nil {
		return err
	}
	pool := w.resource(run.Target.Container())
	if pool.Status.Changing() && !pool.Autoscaling.Value && w.Status.Current > w.Spec.Count {
		return cloud.Errorf(cloud.Busy, "%s is still shrinking", pool.Path())
	}
	broken, err := c.brokenNodes(ctx, pool)
	if err != nil {
		return err
	}
	run.Vars[brokenVar] = strings.Join(plans.IDs(broken), " ")
	var whole fields
	if err := transport.Decode(w.raw, &whole); err != nil {
		return err
	}
	s := whole.inner("spec")
	// The count lags behind an autoscaler, and sending less would delete nodes.
	u := poolUpdate{max(w.Spec.Count, w.Status.Current), s.inner("nodeTemplate"), s.inner("autoscaling")}
	if err := change(w, &u); err != nil {
		return err
	}
	s.set("initialNodeCount", u.count)
	s.set("nodeTemplate", u.template)
	s.set("autoscaling", u.autoscaling)
	c.noteEarlierJobs(ctx, run)
	run.Vars[phaseVar] = w.Status.Phase
	return c.write(ctx, updatePool, run.Target, object[fields]{Metadata: newMetadata{Name: w.Metadata.Name}, Spec: s}, nil)
}

func (*client) readPoolEdit(_ context.Context, pool *cloud.Pool, s *plans.PoolEdit) error {
	s.Read(pool)
	return nil
}

func (c *client) planEditPool(ctx context.Context, pool *cloud.Pool, before, after *plans.PoolEdit) (*cloud.Plan, error) {
	if err := cmp.Or(c.checkAwake(ctx, pool), after.Check(pool)); err != nil {
		return nil, err
	}
	plan := &cloud.Plan{Title: "edit pool " + pool.Path()}
	if after.Autoscaling && !before.Autoscaling {
		c.checkAutoscaler(ctx, plan, pool.Container())
	}
	if after.Autoscaling && after.Min > max(before.Min, pool.Desired.Value) {
		plan.Change("nodes", strconv.Itoa(pool.Desired.Value), strconv.Itoa(after.Min))
	}
	if !slices.Equal(before.Taints, after.Taints) || !maps.Equal(before.Labels, after.Labels) {
		plan.Notes = append(plan.Notes, "Whether nodes that exist take the new labels and taints follows the pool's own synchronization setting.")
	}
	plans.WarnEvictions(plan, before, after)
	plan.Add(editPoolStep.With("update the pool", poolEditArgs{*before, *after}))
	return plan, nil
}

// poolEditArgs is an edit as a difference, so that it undoes no other.
type poolEditArgs struct {
	Before plans.PoolEdit `json:"before"`
	After  plans.PoolEdit `json:"after"`
}

// apply returns a pool's present values, and those values after the edit.
func (a *poolEditArgs) apply(pool *cloud.Pool) (present, edited *plans.PoolEdit) {
	present = &plans.PoolEdit{}
	present.Read(pool)
	edited = spec.Clone(present).(*plans.PoolEdit)
	spec.Rebase(edited, &a.Before, &a.After)
	return present, edited
}

// raisesMin reports whether the edit may make the pool grow.
func (a *poolEditArgs) raisesMin() bool { return a.After.Autoscaling && a.After.Min > a.Before.Min }

var editPoolStep = cloud.StepDef[*client, poolEditArgs]{
	Name: "edit-pool",
	Send: func(c *client, ctx context.Context, run *cloud.Run, args poolEditArgs) error {
		return c.updatePool(ctx, run, func(w *poolRecord, u *poolUpdate) error {
			pool := w.resource(run.Target.Container())
			present, edited := args.apply(pool)
			if present.Autoscaling != args.Before.Autoscaling {
				return steps.Replan("autoscaling was switched for %s", pool.Path())
			}
			u.edit(w, present, edited)
			if args.raisesMin() {
				u.count = max(u.count, edited.Min)
			}
			return edited.Check(pool)
		})
	},
	Landed: func(c *client, ctx context.Context, run *cloud.Run, args poolEditArgs) (bool, error) {
		pool, err := c.getPool(ctx, run.Target)
		if err != nil {
			return false, err
		}
		present, edited := args.apply(pool)
		return len(spec.Diff(present, edited)) == 0, nil
	},
	Poll: func(c *client, ctx context.Context, run *cloud.Run, args poolEditArgs) (cloud.Progress, error) {
		if args.raisesMin() {
			return c.pollPool(ctx, run, run.Target, args.After.Min)
		}
		pool, err := c.getPool(ctx, run.Target)
		switch {
		case err != nil || !movedOn(run, pool.ProviderStatus):
			return cloud.Progress{Done: err == nil}, err
		case pool.Status == cloud.Failed:
			return cloud.Progress{}, cloud.Failf("%s", sentence("the cloud reports "+pool.Name+" as "+pool.ProviderStatus, c.jobOf(ctx, run, pool.ID).reason()))
		}
		return cloud.Progress{Done: pool.Status != cloud.Updating, Text: strings.ToLower(pool.ProviderStatus)}, nil
	},
}

// edit writes what differs. An empty list is sent as one, to clear the last taint.
func (u *poolUpdate) edit(w *poolRecord, present, edited *plans.PoolEdit) {
	if !maps.Equal(present.Labels, edited.Labels) {
		labels := map[string]string{poolLabel: w.Metadata.Name}
		maps.Copy(labels, edited.Labels)
		u.template.set("k8sTags", labels)
	}
	if !slices.Equal(present.Taints, edited.Taints) {
		u.template.set("taints", taintList(edited.Taints))
	}
	u.autoscaling.set("enable", edited.Autoscaling)
	if edited.Autoscaling {
		u.autoscaling.set("minNodeCount", edited.Min)
		u.autoscaling.set("maxNodeCount", edited.Max)
	}
}
