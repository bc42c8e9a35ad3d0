package cli

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"flotilla/backend/cloud"
	"flotilla/backend/inventory"
	"flotilla/backend/spec"
)

// specFormat is the one format that needs more than the rows.
const specFormat = "spec"

var formats = []string{"table", "wide", "json", "yaml", "csv", "name", specFormat}

// printer writes rows to standard output. With --watch it is called again with
// the rows that have changed.
type printer func([]*inventory.Row) error

func (a *app) printer(format string, info *cloud.KindInfo) (printer, error) {
	p := &records{out: bufio.NewWriterSize(a.stdout, 64<<10), ancestors: a.ancestors(info)}
	switch format {
	case "table", "wide":
		return newTable(a.stdout, info, format == "wide").print, nil
	case "json":
		return p.json, nil
	case "yaml":
		return p.yaml, nil
	case "csv":
		return func(rows []*inventory.Row) error { return p.csv(a.blank(info.Kind), rows) }, nil
	case "name":
		return p.names, nil
	case specFormat:
		return nil, errOneSpec
	}
	return nil, cloud.Invalidf("-o has no format %q; there are %s", format, strings.Join(formats, ", "))
}

// blank returns a resource of a kind with nothing known, for the names of its fields.
func (a *app) blank(kind cloud.Kind) cloud.Resource {
	for _, p := range a.Providers {
		if reader := p.Readers[kind]; reader != nil {
			return reader.New()
		}
	}
	if kind == cloud.Accounts {
		return &cloud.Account{}
	}
	return &cloud.Operation{} // the other kind that no cloud lists
}

// records prints for programs, one row at a time so that memory stays small.
// Errors are left to Flush, which reports the first.
type records struct {
	out       *bufio.Writer
	ancestors cloud.Table
	started   bool
}

func (p *records) write(data []byte) { _, _ = p.out.Write(data) }

func (p *records) names(rows []*inventory.Row) error {
	for _, row := range inventory.All(rows) {
		p.write([]byte(cloud.Clean(row.Base().Name) + "\n"))
	}
	return p.out.Flush()
}

func (p *records) yaml(rows []*inventory.Row) error {
	if p.started {
		p.write([]byte("---\n"))
	}
	if p.started = true; len(rows) == 0 {
		p.write([]byte("[]\n"))
	}
	for _, row := range inventory.All(rows) {
		item := spec.Node{Shape: spec.Sequence, Children: []*spec.Node{record(row.Resource, p.ancestors)}}
		p.write(item.AppendYAML(p.out.AvailableBuffer()))
	}
	return p.out.Flush()
}

func (p *records) json(rows []*inventory.Row) error {
	lead, end := "[\n  ", "[]\n"
	for _, row := range inventory.All(rows) {
		p.write(appendJSON(append(p.out.AvailableBuffer(), lead...), record(row.Resource, p.ancestors), "\n  "))
		lead, end = ",\n  ", "\n]\n"
	}
	p.write([]byte(end))
	return p.out.Flush()
}

// appendJSON starts the node's further lines with newline.
func appendJSON(out []byte, n *spec.Node, newline string) []byte {
	brackets := "[]"
	switch {
	case n.Shape == spec.Null:
		return append(out, "null"...)
	case n.Bare:
		return append(out, n.Text...)
	case n.Shape == spec.Scalar:
		return appendJSONText(out, n.Text)
	case n.Shape == spec.Mapping:
		brackets = "{}"
	}
	if len(n.Children) == 0 {
		return append(out, brackets...)
	}
	lead, inner := brackets[0], newline+"  "
	for _, child := range n.Children {
		out = append(append(out, lead), inner...)
		if n.Shape == spec.Mapping {
			out = append(appendJSONText(out, child.Key), ": "...)
		}
		out, lead = appendJSON(out, child, inner), ','
	}
	return append(append(out, newline...), brackets[1])
}

// appendJSONText also escapes the controls that encoding/json lets through to a
// terminal: DEL, the C1 set and those that reorder text.
func appendJSONText(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r < ' ' || r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}

func (p *records) csv(blank cloud.Resource, rows []*inventory.Row) error {
	w := csv.NewWriter(p.out)
	var cells []string
	for _, field := range record(blank, p.ancestors).Children {
		cells = append(cells, field.Key)
	}
	if !p.started {
		_, p.started = w.Write(cells), true
	}
	for _, row := range inventory.All(rows) {
		fields := record(row.Resource, p.ancestors).Children
		for i, field := range fields {
			cells[i] = csvCell(field)
		}
		_ = w.Write(cells)
	}
	w.Flush()
	return w.Error()
}

// csvCell puts an apostrophe before text that a spreadsheet would run.
func csvCell(n *spec.Node) string {
	text := cloud.Clean(flatten(n))
	if start := strings.TrimSpace(text); !n.Bare && start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}

// flatten writes a list or a mapping on one line, with spaces between its parts.
func flatten(n *spec.Node) string {
	if len(n.Children) == 0 {
		return n.Text
	}
	parts := make([]string, len(n.Children))
	for i, child := range n.Children {
		if parts[i] = flatten(child); n.Shape == spec.Mapping {
			parts[i] = child.Key + "=" + parts[i]
		}
	}
	return strings.Join(parts, " ")
}
