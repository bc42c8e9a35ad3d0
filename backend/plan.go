package backend

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"flotilla/backend/cloud"
	"flotilla/backend/inventory"
	"flotilla/backend/plans"
	"flotilla/backend/spec"
	"flotilla/backend/transport"
)

// Proposal is a plan that waits for its confirmation.
type Proposal struct {
	*cloud.Plan
	// Draft is the input, with proposed values filled in. It must not be changed.
	Draft *Draft
	// Usually is how long such changes have taken on this machine.
	Usually cloud.Opt[time.Duration]
}

// ReplannedError means that the cloud changed between a plan and its
// confirmation. Nothing was sent, and the new plan needs its own confirmation.
type ReplannedError struct{ Proposal *Proposal }

func (e *ReplannedError) Error() string {
	return e.Proposal.Target.Path() + " changed after the plan was made"
}

// Recent lets the look-ups of one form, or the parts of one plan, share their reads.
type Recent = transport.Recent

// Plan works out what a draft would do, from the cloud's present state. It
// sends no write. Bad input gives spec.Faults.
func (b *Backend) Plan(ctx context.Context, draft *Draft) (*Proposal, error) {
	s, err := b.fleet.Session(draft.Target.Account)
	if err != nil {
		return nil, err
	}
	ctx = new(Recent).Into(ctx)
	d, verb := draft.Clone(), draft.Action.Verb
	planner := s.Provider.Planners[cloud.Feature{Kind: d.Kind, Verb: verb}]
	target, err := s.Get(ctx, d.Target)
	if err != nil {
		return nil, err
	}
	if why := b.unsupported(d.Kind, verb, target); why != "" {
		return nil, cloud.Invalidf("%s", why)
	}
	if err := b.Complete(ctx, d, spec.Proposed); err != nil {
		return nil, err
	}

	var before cloud.Spec
	after := spec.Clone(d.Spec)
	if planner.Prefill != nil {
		if before, err = prefill(ctx, s, planner, target); err != nil {
			return nil, err
		}
		after = spec.Clone(before)
		spec.Rebase(after, d.base, d.Spec)
	} else {
		spec.Prune(after)
	}
	if err := spec.ValidateChange(before, after).Err(); err != nil {
		return nil, err
	}
	plan, err := inventory.Call(s, func(c cloud.Client) (*cloud.Plan, error) { return planner.Plan(c, ctx, target, before, after) })
	if err != nil {
		return nil, err
	}

	plan.Kind, plan.Verb, plan.Target = d.Kind, verb, target.Base().Ref
	switch {
	case before != nil:
		changes := spec.Diff(before, after)
		if plan.Changes = append(changes, plan.Changes...); len(changes) == 0 {
			plan.Steps = nil
		}
	case d.Action.OnParent:
		changes := spec.Diff(planner.NewSpec(), after)
		for i := range changes {
			changes[i].Before = ""
		}
		plan.Changes = append(changes, plan.Changes...)
	}
	plans.ForceDrains(plan, after)
	if err := b.annotateDrain(ctx, plan); err != nil {
		return nil, err
	}
	b.warnOfUnfinished(plan)
	return &Proposal{Plan: plan, Draft: d, Usually: b.runner.Usually(s.Provider.Name, s.Account.Login.Endpoint, d.Kind, verb)}, nil
}

func (b *Backend) warnOfUnfinished(plan *cloud.Plan) {
	if err := b.runner.Scan(); err != nil {
		plan.Warnings = append(plan.Warnings, err.Error())
	}
	for _, op := range b.runner.List() {
		related := plan.Target.Kind != cloud.Regions || op.Name == plan.Title
		if !op.State.Final() && related && op.Target.Key() == plan.Target.Key() && b.Reaches(op) == nil {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("Operation %s (%s) on the same target is %s.", op.ID, op.Name, op.State))
		}
	}
}

// Start runs a confirmed proposal in the background. It plans once more first,
// and returns a *ReplannedError if that gives another plan.
func (b *Backend) Start(ctx context.Context, p *Proposal) (*cloud.Operation, error) {
	if err := b.writable(p.Target.Account); err != nil {
		return nil, err
	}
	if len(p.Steps) == 0 {
		return nil, cloud.Invalidf("there is nothing to do")
	}
	now, err := b.Plan(ctx, p.Draft)
	if err != nil {
		return nil, err
	}
	substance := func(p *Proposal) []any { return []any{p.Title, p.Changes, p.Items, p.Steps} }
	if !reflect.DeepEqual(substance(p), substance(now)) {
		return nil, &ReplannedError{now}
	}
	s, err := b.fleet.Session(p.Target.Account)
	if err != nil {
		return nil, err
	}
	login, err := fingerprint(s)
	if err != nil {
		return nil, err
	}
	return b.runner.Start(now.Plan, s.Account.Login.Endpoint, login)
}
