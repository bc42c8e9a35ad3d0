package transport_test

import (
	"context"
	"net/http"
	"strconv"
	"testing"

	"flotilla/backend/cloud"
	"flotilla/backend/transport"
)

func TestATaskSendsEachReadOnce(t *testing.T) {
	url, requests := serve(t, http.StatusForbidden, http.StatusOK)
	client, task := transport.New("a"), new(transport.Recent).Into(t.Context())
	expect := func(what string, ctx context.Context, c *transport.Client, key string, sent int32) {
		t.Helper()
		read, before := call(url, false), requests.Load()
		read.Key = key
		if _, _ = c.Do(ctx, read); requests.Load()-before != sent {
			t.Errorf("%s sent %d requests, want %d", what, requests.Load()-before, sent)
		}
	}
	expect("a read that fails", task, client, "k", 1)
	expect("that read again", task, client, "k", 1)
	expect("a read that was answered", task, client, "k", 0)
	expect("another read", task, client, "other", 1)
	expect("another account", task, transport.New("b"), "k", 1)
	expect("another task", new(transport.Recent).Into(t.Context()), client, "k", 1)
	expect("no task", t.Context(), client, "k", 1)
	if _, err := client.Do(transport.WithPermit(task, &transport.Permit{Before: func() error { return nil }}), call(url, true)); err != nil {
		t.Fatal(err)
	}
	expect("a read after a write", task, client, "k", 1)
}

func TestATaskReadsAShiftedListAgain(t *testing.T) {
	// The server's first reply stands for a page from before the list shrank.
	url, _ := serve(t, http.StatusAccepted, http.StatusOK)
	client := transport.New("a")
	got, err := transport.Pages(new(transport.Recent).Into(t.Context()), 10, strconv.Itoa, func(ctx context.Context, p transport.Page) ([]int, cloud.Opt[int], error) {
		read := call(url, false)
		read.Key, read.Judge = strconv.Itoa(p.Number), func(*transport.Reply) error { return nil }
		reply, err := client.Do(ctx, read)
		switch {
		case err != nil:
			return nil, cloud.Opt[int]{}, err
		case reply.Status == http.StatusAccepted:
			return pageOf(numbers(0, 30), p, 10)
		}
		return pageOf(numbers(1, 30), p, 10)
	})
	if err != nil || len(got) != 29 {
		t.Errorf("got %v, %v", got, err)
	}
}
