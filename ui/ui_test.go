package ui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

// themeIn returns a theme in a terminal that only those variables describe.
func themeIn(t *testing.T, name string, env ...string) *Theme {
	t.Helper()
	for _, variable := range []string{"TERM", "COLORTERM", "NO_COLOR", "COLORFGBG", "CLICOLOR", "CLICOLOR_FORCE", "TMUX", "WT_SESSION"} {
		t.Setenv(variable, "")
	}
	for _, assignment := range env {
		variable, value, _ := strings.Cut(assignment, "=")
		t.Setenv(variable, value)
	}
	theme, err := NewTheme(name)
	if err != nil {
		t.Fatal(err)
	}
	return theme
}

func colourful(t *testing.T) *Theme {
	t.Helper()
	return themeIn(t, "auto", "TERM=xterm-256color", "COLORTERM=truecolor")
}

func typed(text string) tea.KeyMsg { return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text)} }

var anyText = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "prod-", " ", "支付", "🚀", "👩‍💻", "é", "e\u0301"}), 0, 20).Draw(t, "parts"), "")
})

func TestThemeKeepsWithinTheTerminalsColours(t *testing.T) {
	for _, test := range []struct {
		theme string
		env   []string
		good  string
	}{
		{"auto", []string{"TERM=xterm-256color", "COLORTERM=truecolor"}, "\x1b[38;2;143;206;134mx\x1b[m"},
		{"auto", []string{"TERM=xterm-256color", "COLORTERM=truecolor", "COLORFGBG=0;15"}, "\x1b[38;2;31;122;55mx\x1b[m"},
		{"dark", []string{"TERM=xterm-256color"}, "\x1b[38;5;114mx\x1b[m"},
		{"nord", []string{"TERM=linux"}, "\x1b[32mx\x1b[m"},
		{"ansi", []string{"TERM=xterm-256color"}, "\x1b[32mx\x1b[m"},
		{"dark", []string{"TERM=xterm-256color", "NO_COLOR=yes"}, "x"},
		{"mono", []string{"TERM=xterm-256color"}, "x"},
	} {
		theme := themeIn(t, test.theme, test.env...)
		if got := theme.Good.Render("x"); got != test.good {
			t.Errorf("%s in %v renders %q, want %q", test.theme, test.env, got, test.good)
		}
		if theme.Selection.Render("x") == "x" {
			t.Errorf("%s in %v does not show the selection", test.theme, test.env)
		}
	}
	if _, err := NewTheme("neon"); err == nil || !strings.Contains(err.Error(), "gruvbox") {
		t.Errorf("an unknown theme gives %v, want the list of themes", err)
	}
}

// recorder is a model that notes its messages.
type recorder struct{ got []string }

func (r *recorder) Init() tea.Cmd { return nil }
func (r *recorder) View() string  { return "" }
func (r *recorder) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	r.got = append(r.got, fmt.Sprint(msg))
	return r, nil
}

func TestTheTerminalsAnswerChangesTheThemeAndIsNoKey(t *testing.T) {
	theme, model := colourful(t), &recorder{}
	dark, s := theme.Good, &screen{model: model, theme: theme}
	alt := func(r rune) tea.KeyMsg { return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}, Alt: true} }
	for _, key := range []tea.KeyMsg{typed("j"), alt(']'), typed("11;rgb:ffff/"), typed("ffff/ffff"), alt('\\'), alt(']'), typed("q")} {
		s.Update(key)
	}
	if want := []string{"j", "{}", "q"}; !slices.Equal(model.got, want) {
		t.Errorf("the model got %q, want %q", model.got, want)
	}
	if theme.Good == dark {
		t.Error("the theme stayed dark on a white terminal")
	}
}

func TestKeysReadTogetherAreSplit(t *testing.T) {
	names := func(msg tea.KeyMsg) (list []string) {
		for _, key := range Keys(msg) {
			list = append(list, KeyName(key))
		}
		return list
	}
	for want, msg := range map[string]tea.KeyMsg{
		"u p":   typed("up"),
		"esc q": {Type: tea.KeyRunes, Runes: []rune("q"), Alt: true},
		"space": {Type: tea.KeySpace, Runes: []rune(" ")},
		"":      {Type: tea.KeyRunes, Runes: []rune("Dy"), Paste: true},
	} {
		if got := strings.Join(names(msg), " "); got != want {
			t.Errorf("%v is split into %q, want %q", msg, got, want)
		}
	}
}

func TestEveryLineIsExactlyAsWideAsAsked(t *testing.T) {
	theme := colourful(t)
	rapid.Check(t, func(t *rapid.T) {
		width, text := rapid.IntRange(0, 60).Draw(t, "width"), anyText.Draw(t, "text")
		other := theme.Good.Render(anyText.Draw(t, "other"))
		box := Box{Title: text, Corner: other, Footer: other, Border: theme.Border, Width: width, Padding: 1}.Lines([]string{text, other})
		table := NewTable([]Column[string]{
			{Title: "NAME", Cell: func(s string) Cell { return Cell{Text: s} }},
			{Title: "MORE", Priority: 1, Right: true, Cell: func(s string) Cell { return Cell{Text: s, Style: theme.Busy} }},
		}, func(s string) string { return s })
		table.SetRows([]string{text, other})
		table.Resize(5)
		lines := slices.Concat(box, table.View(theme, width), theme.Overlay(box, other+"\n"+text, width),
			[]string{Fit(other, width), FitRight(text, width), Centre(text, width), Spread(text, other, width)})
		for i, line := range lines {
			if got := ansi.StringWidth(line); got != width {
				t.Fatalf("line %d is %d wide: %q", i, got, line)
			}
		}
	})
}

func TestInputTakesTheWordEndAsText(t *testing.T) {
	in := NewInput("back")
	in.Update(typed("end"))
	if in.Value() != "backend" {
		t.Errorf("the value is %q", in.Value())
	}
	if got := ansi.Strip(in.View(5)); !strings.HasSuffix(got, "end ") || Width(got) > 5 {
		t.Errorf("a narrow view shows %q, want the text before the cursor", got)
	}
	if in.Masked = true; ansi.Strip(in.View(20)) != "••••••• " {
		t.Errorf("a masked view shows %q", in.View(20))
	}
}

func TestMenuRanksNamesThenStartsThenScatteredLetters(t *testing.T) {
	items := []Item{{Label: "findings"}, {Label: "addons"}, {Label: "nsfw-prod"}, {Label: "namespaces", Names: []string{"ns"}}, {Label: "pools"}}
	var picked []string
	for moves := range 5 {
		menu := NewMenu(colourful(t), "", items, func(i int) tea.Cmd {
			picked = append(picked, items[i].Label)
			return nil
		})
		menu.Update(typed("NS"))
		for range moves {
			menu.Update(tea.KeyMsg{Type: tea.KeyDown})
		}
		menu.Update(tea.KeyMsg{Type: tea.KeyEnter})
	}
	if want := []string{"namespaces", "nsfw-prod", "addons", "findings", "findings"}; !slices.Equal(picked, want) {
		t.Errorf("picked %v, want %v", picked, want)
	}
}

func TestScatteredLettersRankByHowTheyFall(t *testing.T) {
	texts := []string{"upstairs-pod", "shop-prod-archive", "no match", "shop-prod", "sp-shop-prod"}
	var ranking Ranking
	for i, text := range texts {
		if score, ok := Scatter(text, "shpr"); ok {
			ranking.Add(i, score)
		}
	}
	if got, want := ranking.Best(), []int{3, 1, 4}; !slices.Equal(got, want) {
		t.Errorf("the order is %v, want %v", got, want)
	}
}

func TestAMenuPicksOutWhatMatched(t *testing.T) {
	theme := colourful(t)
	for query, want := range map[string]string{"prod": "shop-[P][r][o][d]支", "sp支": "[s]ho[p]-Prod[支]", "dz": "shop-Prod支", "": "shop-Prod支"} {
		open, _, _ := strings.Cut(theme.Accent.Render("x"), "x")
		if got := strings.NewReplacer(open, "[", reset, "]").Replace(theme.highlight("shop-Prod支", query)); got != want {
			t.Errorf("%q gave %s, want %s", query, got, want)
		}
	}
}

func TestKeymapRefusesWhatCouldNotWork(t *testing.T) {
	screen := []Binding{{Name: "quit", Keys: []string{"q"}}, {Name: "delete", Keys: []string{"D"}}}
	for _, test := range []struct {
		keymap Keymap
		want   string
	}{
		{Keymap{"quit": {"ctrl+q", "f10", "space"}}, "<nil>"},
		{Keymap{"quit": {"D"}, "delete": {}}, "<nil>"},
		{Keymap{"exit": {"x"}}, `no action "exit"`},
		{Keymap{"quit": {"control-q"}}, `"control-q" is not a key`},
		{Keymap{"delete": {"ctrl+c"}}, `"ctrl+c" is not a key`},
		{Keymap{"delete": {"q"}}, "also belongs to quit"},
	} {
		if got := fmt.Sprint(test.keymap.Check(screen)); !strings.Contains(got, test.want) {
			t.Errorf("%v gives %s, want %s", test.keymap, got, test.want)
		}
	}
}

func TestWrapKeepsNamesWhole(t *testing.T) {
	if got, want := Wrap("in main-c vsw-bp1mainc", 16), []string{"in main-c", "vsw-bp1mainc"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		text, width := anyText.Draw(t, "text"), rapid.IntRange(2, 30).Draw(t, "width")
		lines := Wrap(text, width)
		squeeze := func(s string) string { return strings.ReplaceAll(s, " ", "") }
		if squeeze(strings.Join(lines, "")) != squeeze(text) || slices.ContainsFunc(lines, func(line string) bool { return Width(strings.TrimSpace(line)) > width }) {
			t.Fatalf("wrapped as %q", lines)
		}
	})
}
