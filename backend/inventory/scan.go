package inventory

import (
	"iter"
	"runtime"
	"strings"
	"unique"
)

// batchSize is how many rows are fetched from memory together.
const batchSize = 64

// scan goes through rows in their order, which is not that of their memory. A large
// fleet does not fit in the processor's cache, and waiting for each row in turn would
// take most of the time. So fetch first reads a little of each row of a batch, which
// the processor can do at once, and returns any sum of that.
func scan(rows []*Row, fetch func(batch []*Row) int) iter.Seq2[int, *Row] {
	return func(yield func(int, *Row) bool) {
		for start := 0; start < len(rows); start += batchSize {
			batch := rows[start:min(start+batchSize, len(rows))]
			runtime.KeepAlive(fetch(batch))
			for i, row := range batch {
				if !yield(start+i, row) {
					return
				}
			}
		}
	}
}

func fetchRows(batch []*Row) (sum int) {
	for _, row := range batch {
		sum += row.idLength
	}
	return sum
}

func fetchLines(batch []*Row) int {
	const cacheLine = 64
	sum := fetchRows(batch)
	for _, row := range batch {
		line := row.line
		sum += int(line[0] + line[min(cacheLine, len(line)-1)] + line[len(line)-1])
	}
	return sum
}

func fetchResources(batch []*Row) int {
	sum := fetchRows(batch)
	for _, row := range batch {
		meta := row.Base()
		sum += len(meta.Name) + len(meta.Region) + len(meta.Status) + meta.CreatedAt.Nanosecond()
	}
	return sum
}

// All is the quick way through many rows whose resources are to be read.
func All(rows []*Row) iter.Seq2[int, *Row] { return scan(rows, fetchResources) }

// Names gives the index of each row with its first column in lower case.
func Names(rows []*Row) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, row := range scan(rows, fetchLines) {
			if !yield(i, row.line[:strings.IndexByte(row.line, 0)]) {
				return
			}
		}
	}
}

// Census counts the rows of each class.
func Census(rows []*Row) map[Class]int {
	counts := map[unique.Handle[Class]]int{}
	for _, row := range scan(rows, fetchRows) {
		counts[row.class]++
	}
	census := make(map[Class]int, len(counts))
	for class, count := range counts {
		census[class.Value()] = count
	}
	return census
}
