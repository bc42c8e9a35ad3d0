package transport_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"flotilla/backend/cloud"
	"flotilla/backend/transport"
)

func numbers(from, to int) (list []int) {
	for n := from; n < to; n++ {
		list = append(list, n)
	}
	return list
}

func pageOf(list []int, p transport.Page, most int) ([]int, cloud.Opt[int], error) {
	start := min((p.Number-1)*min(p.Size, most), len(list))
	return list[start:min(start+min(p.Size, most), len(list))], cloud.Some(len(list)), nil
}

func TestPagesTrustsTheTotalNotTheSizeAskedFor(t *testing.T) {
	for _, total := range []int{0, 1, 7, 8, 250} {
		want := numbers(0, total)
		got, err := transport.Pages(t.Context(), 100, strconv.Itoa, func(_ context.Context, p transport.Page) ([]int, cloud.Opt[int], error) {
			return pageOf(want, p, 7)
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("total %d: got %d items, %v", total, len(got), err)
		}
	}
}

func TestPagesReadsAShiftedListAgain(t *testing.T) {
	for name, after := range map[string][]int{"shrunk": numbers(1, 30), "grown at the front": numbers(-1, 30)} {
		var calls atomic.Int32
		got, err := transport.Pages(t.Context(), 10, strconv.Itoa, func(_ context.Context, p transport.Page) ([]int, cloud.Opt[int], error) {
			if calls.Add(1) == 1 {
				return pageOf(numbers(0, 30), p, 10)
			}
			return pageOf(after, p, 10)
		})
		if err != nil || !slices.Equal(got, after) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestBrokenPagingIsAnErrorNotAShortList(t *testing.T) {
	for want, total := range map[string]cloud.Opt[int]{"no total": {}, "do not add up": cloud.Some(50), "does not end": cloud.Some(1 << 40)} {
		_, err := transport.Pages(t.Context(), 10, strconv.Itoa, func(context.Context, transport.Page) ([]int, cloud.Opt[int], error) {
			return numbers(0, 10), total, nil
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := transport.Follow(t.Context(), func(context.Context, string) ([]int, string, error) { return []int{1}, "again", nil })
	if err == nil || !strings.Contains(err.Error(), "does not end") {
		t.Errorf("a token that repeats gave %v", err)
	}
}

func TestDecodeForgivesOddFieldsButNotAMissingList(t *testing.T) {
	type reply struct {
		Items []struct {
			Name    string
			Tags    []struct{ Key string }
			Size    transport.Number
			Created transport.Time
		}
	}
	var r reply
	err := transport.Decode([]byte(`{"Items":[
		{"Name":"a","Tags":{},"Size":"9007199254740993","Created":"2023-08-17 20:47:35.5 +0800 CST"},
		{"Name":"b","Size":-1,"Created":"2023-08-17 20:47:35"},
		{"Name":"c","Created":1692276455000}]}`), &r)
	if err != nil || len(r.Items) != 3 || r.Items[0].Size.Value != 9007199254740993 || r.Items[1].Size.Count().Known {
		t.Fatalf("got %+v, %v", r, err)
	}
	for _, item := range r.Items {
		if item.Created.Unix() != time.Date(2023, 8, 17, 12, 47, 35, 0, time.UTC).Unix() {
			t.Errorf("%s was created at %s", item.Name, item.Created)
		}
	}
	for _, body := range []string{``, `[]`, `{"Items":{"key":"hunter22"}}`, `<html>hunter22`} {
		if err := transport.Decode([]byte(body), new(reply)); err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%q gave %v", body, err)
		}
	}
	if err := transport.Decode([]byte(`["a"]`), &r.Items); err == nil {
		t.Error("a bare list of something else was taken")
	}
	if err := transport.Decode([]byte(`[{"tags":{},"NAME":"a"}]`), &r.Items); err != nil || r.Items[0].Name != "a" {
		t.Errorf("a bare list with an odd field gave %+v, %v", r.Items, err)
	}
}

func TestAHistoryReadsOnlyItsFirstPageWhenThatTellsAll(t *testing.T) {
	var history transport.History[int]
	for _, c := range []struct {
		what  string
		list  []int
		calls int32
	}{
		{"at first", numbers(0, 50), 5},
		{"unchanged", numbers(0, 50), 1},
		{"grown at the front", numbers(-3, 50), 1},
		{"grown by more than a page", numbers(-20, 50), 1 + 7},
		{"grown at the end", numbers(-20, 60), 1 + 8},
		{"grown, with as many expired", numbers(-22, 58), 1 + 8},
		{"emptied", nil, 2},
		{"short", numbers(0, 5), 1},
	} {
		var calls atomic.Int32
		got, err := history.Read(t.Context(), 10, strconv.Itoa, func(_ context.Context, p transport.Page) ([]int, cloud.Opt[int], error) {
			calls.Add(1)
			return pageOf(c.list, p, 10)
		})
		if err != nil || !slices.Equal(got, c.list) || calls.Load() != c.calls {
			t.Errorf("%s: %d calls gave %v, %v", c.what, calls.Load(), got, err)
		}
	}
}
