package otc

import (
	"context"
	"slices"
	"strings"

	"flotilla/backend/cloud"
	"flotilla/backend/lists"
	"flotilla/backend/spec"
	"flotilla/backend/steps"
)

var (
	updateCluster     = api{"UpdateCluster", cce, "PUT " + clusterPath}
	createClusterTags = api{"BatchCreateClusterTags", cce, "POST " + clusterPath + "/tags/create"}
	deleteClusterTags = api{"BatchDeleteClusterTags", cce, "POST " + clusterPath + "/tags/delete"}
)

// clusterEdit is what CCE's API can change. The name and deletion protection
// are not among it.
type clusterEdit struct {
	Description      string            `json:"description" help:"what the cluster is for"`
	Tags             map[string]string `json:"tags" help:"resource tags, as key=value"`
	CertificateNames []string          `json:"certificateNames" opts:"advanced" help:"further host names and addresses for the API server's certificate; a change restarts it"`
}

// Rules implements spec.Ruled.
func (s *clusterEdit) Rules(r *spec.Rules) {
	r.Of(&s.Tags).Must(len(s.Tags) <= maxTags, "must be at most %d", maxTags)
}

func (c *client) readClusterEdit(ctx context.Context, cluster *cloud.Cluster, s *clusterEdit) error {
	w, err := c.readCluster(ctx, cluster.Ref)
	if err != nil {
		return err
	}
	s.Description, s.CertificateNames = w.Spec.Description, w.Spec.CustomSan
	s.Tags, err = c.clusterTags(ctx, cluster.Ref)
	return err
}

// clusterUpdate holds only what changes.
type clusterUpdate struct {
	Description *string   `json:"description,omitempty"`
	CustomSan   *[]string `json:"customSan,omitempty"`
}

func (*client) planEditCluster(_ context.Context, cluster *cloud.Cluster, before, after *clusterEdit) (*cloud.Plan, error) {
	plan := &cloud.Plan{Title: "edit cluster " + cluster.Name}
	var update clusterUpdate
	if after.Description != before.Description {
		update.Description = &after.Description
	}
	if !slices.Equal(after.CertificateNames, before.CertificateNames) {
		update.CustomSan = new(append([]string{}, after.CertificateNames...))
		plan.Warnings = append(plan.Warnings, "The API server restarts to take its new certificate.")
	}
	steps.PlanTags(plan, before.Tags, after.Tags)
	if update != (clusterUpdate{}) {
		plan.Add(updateClusterStep.With("update the cluster", update))
	}
	return plan, nil
}

// namesVar holds the certificate's names from before an update.
const namesVar = "names"

func spellNames(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }

// signedFor reports whether the certificate has taken the wanted names. Once its names
// have changed, others that CCE adds by itself are no reason to wait.
func signedFor(run *cloud.Run, wanted, names []string) bool {
	before, noted := run.Vars[namesVar]
	lacking := slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) })
	return spellNames(names) == spellNames(wanted) || noted && !lacking && spellNames(names) != before
}

var updateClusterStep = cloud.StepDef[*client, clusterUpdate]{
	Name: "update-cluster",
	Send: func(c *client, ctx context.Context, run *cloud.Run, update clusterUpdate) error {
		if update.CustomSan != nil {
			w, err := c.readCluster(ctx, run.Target)
			if err != nil {
				return err
			}
			run.Vars[namesVar] = spellNames(w.Spec.CustomSan)
		}
		return c.write(ctx, updateCluster, run.Target, object[clusterUpdate]{Spec: update}, nil)
	},
	Poll: func(c *client, ctx context.Context, run *cloud.Run, update clusterUpdate) (cloud.Progress, error) {
		w, err := c.readCluster(ctx, run.Target)
		if err != nil {
			return cloud.Progress{}, err
		}
		described := update.Description == nil || *update.Description == w.Spec.Description
		signed := update.CustomSan == nil || signedFor(run, *update.CustomSan, w.Spec.CustomSan)
		return cloud.Progress{Done: described && signed}, nil
	},
}

var clusterTagging = steps.Tagging[*client]{
	Read: (*client).clusterTags,
	Set: func(c *client, ctx context.Context, cluster cloud.Ref, tags map[string]string) error {
		return c.write(ctx, createClusterTags, cluster, map[string][]tag{"tags": tagList(tags)}, nil)
	},
	Remove: func(c *client, ctx context.Context, cluster cloud.Ref, keys []string) error {
		tags := lists.Map(keys, func(key string) map[string]string { return map[string]string{"key": key} })
		return c.write(ctx, deleteClusterTags, cluster, map[string][]map[string]string{"tags": tags}, nil)
	},
}
