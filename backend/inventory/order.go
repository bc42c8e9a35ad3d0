package inventory

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"flotilla/backend/cloud"
)

// sortKey places a row by its number, and then by its text.
type sortKey struct {
	number int64
	text   string
}

// inDefaultOrder returns rows in their kind's own order.
func inDefaultOrder(info *cloud.KindInfo, rows []*Row) []*Row {
	return sortRows(rows, false, fetchRows, func(row *Row) sortKey {
		key := sortKey{text: row.line}
		if info.NewestFirst {
			key.number = -row.Base().CreatedAt.UnixMicro()
		}
		if info.WorstFirst && row.Base().Status == cloud.Failed {
			key.number += math.MinInt64 / 2
		}
		return key
	})
}

// Sorted returns rows ordered by the column with that index. Ties keep their order.
func Sorted(info *cloud.KindInfo, rows []*Row, column int, descending bool) []*Row {
	c := &info.Columns[column]
	if c.Numeric {
		return sortRows(rows, descending, fetchResources, func(row *Row) sortKey { return sortKey{number: c.Cell(row.Resource).Order} })
	}
	return sortRows(rows, descending, fetchLines, func(row *Row) sortKey { return sortKey{text: row.cell(info, column)} })
}

// sortRows is a stable radix sort, eight bytes of the keys at a time. Comparing
// rows would fetch each from memory once for every doubling of the fleet.
func sortRows(rows []*Row, descending bool, fetch func([]*Row) int, keyOf func(*Row) sortKey) []*Row {
	s := sorter{texts: make([]string, len(rows)), spare: make([]entry, len(rows))}
	if descending {
		s.flip = math.MaxUint64
	}
	entries := make([]entry, len(rows))
	for i, row := range scan(rows, fetch) {
		key := keyOf(row)
		entries[i], s.texts[i] = entry{uint64(key.number) ^ 1<<63 ^ s.flip, i}, key.text
	}
	s.sort(entries, 0)
	sorted := make([]*Row, len(rows))
	for i, e := range entries {
		sorted[i] = rows[e.row]
	}
	return sorted
}

// entry is a row's index with the part of its key that is being sorted by.
type entry struct {
	word uint64
	row  int
}

type sorter struct {
	texts []string
	spare []entry
	// flip turns the order of words round.
	flip uint64
}

// sort orders entries by their words, and ties by their texts from that offset on.
func (s *sorter) sort(entries []entry, offset int) {
	s.sortWords(entries)
	for len(entries) > 0 {
		tied := 1
		for tied < len(entries) && entries[tied].word == entries[0].word {
			tied++
		}
		if tied > 1 && s.load(entries[:tied], offset) {
			s.sort(entries[:tied], offset+8)
		}
		entries = entries[tied:]
	}
}

// load takes the next word of each text, and reports whether any had one.
func (s *sorter) load(entries []entry, offset int) (more bool) {
	for i, e := range entries {
		var word [8]byte
		if text := s.texts[e.row]; len(text) >= offset+len(word) {
			word, more = [8]byte([]byte(text[offset:offset+len(word)])), true
		} else if len(text) > offset {
			more = copy(word[:], text[offset:]) > 0
		}
		entries[i].word = binary.BigEndian.Uint64(word[:]) ^ s.flip
	}
	return more
}

func (s *sorter) sortWords(entries []entry) {
	const few = 48
	if len(entries) <= few {
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.word, b.word), a.row-b.row) })
		return
	}
	var differing uint64
	for _, e := range entries {
		differing |= e.word ^ entries[0].word
	}
	from, to := entries, s.spare[:len(entries)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, e := range from {
			next[byte(e.word>>shift)]++
		}
		start := 0
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, e := range from {
			digit := byte(e.word >> shift)
			to[next[digit]] = e
			next[digit]++
		}
		from, to = to, from
	}
	copy(entries, from)
}
