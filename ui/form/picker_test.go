package form_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"flotilla/ui"
	"flotilla/ui/form"
)

var servers = []form.Option{
	{Value: "g7.6xlarge", Details: []string{"24 vCPU"}, Keywords: []string{"24c16g"}},
	{Value: "g6.xlarge", Keywords: []string{"4c16g"}, Unavailable: "sold out"},
	{Value: "g7.xlarge", Keywords: []string{"4c16g"}},
	{Value: "gn7.xlarge", Label: "图形", Details: []string{"1× T4"}, Keywords: []string{"4c16g", "gpu"}},
}

// press takes keys as their types, and text as strings.
func press(p *form.Picker, keys ...any) (last form.Event) {
	for _, key := range keys {
		switch key := key.(type) {
		case tea.KeyType:
			last = p.Update(tea.KeyMsg{Type: key})
		case string:
			last = p.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(key)})
		}
	}
	return last
}

func TestWhatEnterChooses(t *testing.T) {
	const down, space = tea.KeyDown, tea.KeySpace
	two := []string{"g7.xlarge", "own"}
	for name, c := range map[string]struct {
		picker form.Picker
		keys   []any
		want   []string
	}{
		"a keyword, whole and in stock": {form.Picker{}, []any{"4C16G"}, []string{"g7.xlarge"}},
		"every word":                    {form.Picker{}, []any{"4c16g t4"}, []string{"gn7.xlarge"}},
		"scattered letters":             {form.Picker{}, []any{"gnxl"}, []string{"gn7.xlarge"}},
		"a label":                       {form.Picker{}, []any{"图"}, []string{"gn7.xlarge"}},
		"nothing that is unavailable":   {form.Picker{}, []any{down}, nil},
		"nothing without a match":       {form.Picker{}, []any{"zzz"}, nil},
		"free text":                     {form.Picker{FreeText: true}, []any{"zzz"}, []string{"zzz"}},
		"what was chosen":               {form.Picker{Multi: true, FreeText: true, Chosen: two}, nil, two},
		"a search instead":              {form.Picker{Multi: true, Chosen: two}, []any{"gpu"}, []string{"gn7.xlarge"}},
		"what is ticked":                {form.Picker{Multi: true, FreeText: true, Chosen: two}, []any{space, "zzz", space, "gpu", space}, []string{"g7.xlarge", "zzz", "gn7.xlarge"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := &c.picker
			p.SetOptions(form.NewOptions(servers))
			press(p, c.keys...)
			if event := press(p, tea.KeyEnter); (event == form.Picked) != (c.want != nil) || !slices.Equal(p.Chosen, c.want) {
				t.Errorf("event %d with %q, want %q", event, p.Chosen, c.want)
			}
		})
	}
}

func TestTheCursorFollowsItsValueWhenOptionsArrive(t *testing.T) {
	var p form.Picker
	p.SetOptions(form.NewOptions(servers[2:]))
	press(&p, tea.KeyDown)
	p.SetOptions(form.NewOptions(servers))
	if press(&p, tea.KeyEnter); !slices.Equal(p.Chosen, []string{"gn7.xlarge"}) {
		t.Errorf("chose %q", p.Chosen)
	}
}

// BenchmarkPickerKey times one key of a search, with its frame.
func BenchmarkPickerKey(b *testing.B) {
	theme, _ := ui.NewTheme("dark")
	for _, n := range []int{100, 2000, 10_000, 100_000} {
		options := make([]form.Option, n)
		for i := range options {
			options[i] = form.Option{Value: fmt.Sprintf("ecs.g%d.xlarge", i), Details: []string{"4 vCPU", "16 GiB", "in stock"}, Keywords: []string{fmt.Sprintf("%dc16g", i%64)}}
		}
		for _, query := range []string{"4c16g", "e7xl"} {
			b.Run(fmt.Sprintf("%s/%d", query, n), func(b *testing.B) {
				var p form.Picker
				p.SetOptions(form.NewOptions(options))
				press(&p, query)
				keys := []any{tea.KeyBackspace, query[len(query)-1:]}
				for i := 0; b.Loop(); i++ {
					press(&p, keys[i%2])
					p.View(theme, 96, 24)
				}
			})
		}
	}
}

func TestAmountsAlignRight(t *testing.T) {
	theme, _ := ui.NewTheme("mono")
	var p form.Picker
	p.SetOptions(form.NewOptions([]form.Option{
		{Value: "a", Details: []string{"4 vCPU", "in stock", "0.858 CNY/h"}},
		{Value: "b", Details: []string{"128 vCPU", "in 2 of 3 zones", "41.200 CNY/h"}},
	}))
	view := ansi.Strip(strings.Join(p.View(theme, 60, 10), "\n"))
	for _, want := range []string{"a    4 vCPU  in stock          0.858 CNY/h", "b  128 vCPU  in 2 of 3 zones  41.200 CNY/h"} {
		if !strings.Contains(view, want) {
			t.Errorf("no line has %q:\n%s", want, view)
		}
	}
}
