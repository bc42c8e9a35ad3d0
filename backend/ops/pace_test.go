package ops_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"flotilla/backend/cloud"
	"flotilla/backend/ops"
)

// busyRegion is a region whose clusters are upgraded for a minute, and a second more
// for each cluster before them.
type busyRegion struct {
	// upgrades is how many of its clusters are upgraded, and idle how many are not.
	upgrades, idle int
	list           func(context.Context) error
	// stuck keeps the clusters changing after their upgrades.
	stuck bool

	began        time.Time
	lists, reads atomic.Int64
}

var place = cloud.NewRegion(cloud.NewAccount("p", "a", "").Ref, "r", "", "").Ref

func (g *busyRegion) end(id string) time.Time {
	return g.began.Add(time.Minute + time.Duration(len(id))*time.Second)
}

func (g *busyRegion) cluster(i int) *cloud.Cluster {
	id := fmt.Sprintf("%0*d", i+1, 0)
	c := &cloud.Cluster{Meta: cloud.Meta{Ref: place.Child(cloud.Clusters, id, id), Status: cloud.Running}}
	if i < g.upgrades && (g.stuck || time.Now().Before(g.end(id))) {
		c.Status = cloud.Updating
	}
	return c
}

func (g *busyRegion) clusters(ctx context.Context, _ cloud.Ref) (all []*cloud.Cluster, err error) {
	if g.lists.Add(1); g.list != nil {
		if err := g.list(ctx); err != nil {
			return nil, err
		}
	}
	for i := range g.upgrades + g.idle {
		all = append(all, g.cluster(i))
	}
	return all, nil
}

// run follows the upgrades, and returns how late the end of any was seen.
func (g *busyRegion) run(t *testing.T) (late time.Duration) {
	g.began = time.Now()
	r := ops.New(ops.Options{
		Dir: t.TempDir(), Poll: time.Second, Clusters: g.clusters, OnChange: func(_, _ *cloud.Operation) {},
		Bind: func(_ cloud.Step, run *cloud.Run) (cloud.BoundStep, error) {
			return cloud.BoundStep{Poll: func(context.Context) (cloud.Progress, error) {
				g.reads.Add(1)
				return cloud.Progress{Done: !time.Now().Before(g.end(run.Target.ID))}, nil
			}}, nil
		},
	})
	defer r.Close()
	for i := range g.upgrades {
		if _, err := r.Start(&cloud.Plan{Kind: cloud.Clusters, Target: g.cluster(i).Ref, Steps: []cloud.Step{{Name: "wait"}}}, "", ""); err != nil {
			t.Fatal(err)
		}
	}
	for _, op := range r.List() {
		op, err := r.Wait(t.Context(), op.ID, false, func(*cloud.Operation) bool { return true })
		if err != nil || op.State != cloud.OpDone {
			t.Fatalf("ended as %s: %v", op.State, err)
		}
		late = max(late, op.EndedAt.Sub(g.end(op.Target.ID)))
	}
	return late
}

func TestARegionsOperationsArePolledTogether(t *testing.T) {
	// Alone, ten upgrades make this many reads, and two that many.
	const ten, two = 680, 130
	denied := func(context.Context) error { return cloud.Errorf(cloud.Denied, "no") }
	hung := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	for name, c := range map[string]struct {
		region       *busyRegion
		lists, reads int64
		late         time.Duration
	}{
		"one list stands in for most reads":     {&busyRegion{upgrades: 10}, 70, ten / 4, time.Second},
		"too few to need a list":                {&busyRegion{upgrades: 2}, 0, two, time.Second},
		"a list longer than it is worth":        {&busyRegion{upgrades: 10, idle: 2000}, 1, ten, time.Second},
		"a list that is refused":                {&busyRegion{upgrades: 10, list: denied}, 1, ten, time.Second},
		"a list that never comes":               {&busyRegion{upgrades: 10, list: hung}, 1, ten, time.Second},
		"clusters that something else is using": {&busyRegion{upgrades: 10, stuck: true}, 75, ten / 4, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				late := c.region.run(t)
				if lists, reads := c.region.lists.Load(), c.region.reads.Load(); lists > c.lists || reads > c.reads || late > c.late {
					t.Errorf("%d lists and %d reads, and an end seen %s late", lists, reads, late)
				}
			})
		})
	}
}
