package cloud_test

import (
	"cmp"
	"testing"

	"flotilla/backend/cloud"
)

func TestVersionsOrderByTheirNumbers(t *testing.T) {
	ascending := [][]string{
		{"", "latest"}, {"0"}, {"1"}, {"1.9", "v1.09"}, {"1.10"}, {"1.10.0"}, {"v1.10.2-aliyun.1", "1.10.2-r1"},
		{"1.10.2-r10"}, {"2"}, {"99999999999999999999999"},
	}
	for i, these := range ascending {
		for j, those := range ascending {
			a, b := these[0], those[len(those)-1]
			if got := cloud.CompareVersions(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%q against %q gave %d", a, b, got)
			}
		}
	}
}
