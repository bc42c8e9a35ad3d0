package inventory_test

import (
	"strings"
	"testing"

	"flotilla/backend/cloud"
	"flotilla/backend/inventory"
)

func TestFilter(t *testing.T) {
	info := cloud.NewTable(nil).Of(cloud.Clusters)
	shop := &cloud.Cluster{DeletionProtection: cloud.Some(true), Tags: map[string]string{"env": "Prod"}}
	shop.ID, shop.Name, shop.Provider, shop.Status = "c0db12345", "Shop", "alibaba", cloud.Running
	ledger := &cloud.Cluster{DeletionProtection: cloud.Some(false)}
	ledger.ID, ledger.Name, ledger.Provider, ledger.Status = "cls-9Abc", "账本-db", "tencent", cloud.Failed
	rows := inventory.NewRows(info, []*cloud.Cluster{shop, ledger})

	for expression, want := range map[string]string{
		"SHOP":                     "Shop",
		"db":                       "账本-db",
		"c0db12":                   "Shop",
		"CLS-9AB":                  "账本-db",
		"id:9":                     "账本-db",
		"账本 !status:running":       "账本-db",
		"provider:ali cloud:baba":  "Shop",
		"!deletionProtection:true": "账本-db",
		"protected:yes":            "Shop",
		"tags:env=prod":            "Shop",
		"sha256:ab":                "",
		"!staus:running":           "refused",
		"name:":                    "refused",
		"!":                        "refused",
	} {
		filter := inventory.ParseFilter(info, expression)
		var names []string
		for _, row := range filter.Apply(rows) {
			names = append(names, row.Base().Name)
		}
		if cloud.Is(filter.Check(rows), cloud.Invalid) {
			names = []string{"refused"}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}
