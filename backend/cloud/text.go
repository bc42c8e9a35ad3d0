package cloud

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Clean makes text from a user or a cloud safe for one line of a terminal:
// white space becomes a space, and other control characters a visible mark.
func Clean(text string) string {
	if plain(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || r == '\r' || r == '\u2028' || r == '\u2029':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// plain reports whether a text is all printable ASCII, as most are.
func plain(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// Count spells a number with its noun: "1 node", "3 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "ry"); ok {
		return fmt.Sprintf("%d %sries", n, stem)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// CompareVersions orders the vendors' version strings by the numbers in them,
// so that 1.9 comes before v1.10.2-aliyun.1.
func CompareVersions(a, b string) int {
	for {
		var m, n int
		m, a = cutNumber(a)
		n, b = cutNumber(b)
		if m != n || m < 0 {
			return cmp.Compare(m, n)
		}
	}
}

// cutNumber returns a text's first number, or -1, and what follows it.
func cutNumber(text string) (number int, rest string) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if text == "" {
		return -1, ""
	}
	rest = strings.TrimLeft(text, "0123456789")
	number, _ = strconv.Atoi(text[:len(text)-len(rest)]) // too large a number gives the largest
	return number, rest
}
