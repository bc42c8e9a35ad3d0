package inventory

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"flotilla/backend/cloud"
)

// idPrefix is the shortest text that matches the start of an ID. Less would match
// IDs by chance.
const idPrefix = 6

// Filter selects rows. Its terms, separated by spaces, must all match: a substring
// of any column or the start of the ID, or name:value for a substring of the column
// or JSON field of that name. A term that starts with ! must not match. Letter
// case is ignored.
type Filter struct {
	info  *cloud.KindInfo
	terms []term
}

type term struct {
	// name and value are the parts of text around a colon, if it has that form.
	text, name, value string
	negated           bool
}

// named does not take "sha256:ab" or "host/repo:tag" for a name and a value.
var named = regexp.MustCompile(`^([a-z][a-z-]*):(.*)$`)

// ParseFilter reads a filter, which may be half typed.
func ParseFilter(info *cloud.KindInfo, expression string) Filter {
	filter := Filter{info: info}
	for word := range strings.FieldsSeq(strings.ToLower(cloud.Clean(expression))) {
		var t term
		t.text, t.negated = strings.CutPrefix(word, "!")
		if m := named.FindStringSubmatch(t.text); m != nil {
			t.name, t.value = m[1], m[2]
		}
		filter.terms = append(filter.terms, t)
	}
	return filter
}

// Check refuses a filter that would not select among these rows what it seems to.
// A script must be told so, where someone typing can see it.
func (f Filter) Check(rows []*Row) error {
	for _, t := range f.terms {
		switch {
		case t.text == "" || t.name != "" && t.value == "":
			return cloud.Invalidf("a term of the filter has no value: %q", t.text)
		case t.name != "" && len(rows) > 0 && f.reader(t.name, rows[0]) == nil:
			return cloud.Invalidf("the filter names %q, which is no column or JSON field of %s", t.name, f.info.Kind)
		}
	}
	return nil
}

// Apply returns the rows that match.
func (f Filter) Apply(rows []*Row) []*Row {
	if len(rows) == 0 {
		return rows
	}
	var tests []func(*Row) bool
	for _, t := range f.terms {
		if matches := f.matcher(t, rows[0]); matches != nil {
			tests = append(tests, func(row *Row) bool { return matches(row) != t.negated })
		}
	}
	if len(tests) == 0 {
		return rows
	}
	var kept []*Row
	for _, row := range scan(rows, fetchLines) {
		if !slices.ContainsFunc(tests, func(passes func(*Row) bool) bool { return !passes(row) }) {
			kept = append(kept, row)
		}
	}
	return kept
}

// matcher returns nil for a term that has no value yet.
func (f Filter) matcher(t term, sample *Row) func(*Row) bool {
	read := f.reader(t.name, sample)
	switch {
	case t.text == "" || read != nil && t.value == "":
		return nil
	case read != nil:
		return func(row *Row) bool { return strings.Contains(read(row), t.value) }
	case len(t.text) < idPrefix:
		return func(row *Row) bool { return strings.Contains(row.text(), t.text) }
	}
	return func(row *Row) bool { return strings.Contains(row.text(), t.text) || row.hasID(t.text) }
}

// reader returns how to read the column and the JSON field of that name in lower
// case, or nil when there is neither.
func (f Filter) reader(name string, sample *Row) func(*Row) string {
	if name == "" {
		return nil
	}
	column := slices.IndexFunc(f.info.Columns, func(c cloud.Column) bool { return strings.EqualFold(c.Title, name) })
	fields := reflect.VisibleFields(reflect.TypeOf(sample.Resource).Elem())
	field := slices.IndexFunc(fields, func(field reflect.StructField) bool {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return strings.EqualFold(tag, name)
	})
	switch {
	// A flag's column says yes where its field says true, and both should match.
	case field >= 0 && (column < 0 || fields[field].Type == reflect.TypeFor[cloud.Opt[bool]]()):
		return func(row *Row) string {
			return spellField(reflect.ValueOf(row.Resource).Elem().FieldByIndex(fields[field].Index).Interface())
		}
	case column >= 0:
		return func(row *Row) string { return row.cell(f.info, column) }
	}
	return nil
}

// spellField writes a field as JSON without its quotes, and a map as key=value.
func spellField(value any) string {
	if flag, ok := value.(bool); ok {
		value = cloud.Some(flag)
	}
	data, _ := json.Marshal(value) // resources are plain data
	text := unquote.Replace(strings.ToLower(string(data)))
	if flag, ok := value.(cloud.Opt[bool]); ok {
		text += " " + cloud.YesNo(flag)
	}
	return text
}

var unquote = strings.NewReplacer(`":"`, "=", `"`, "")
