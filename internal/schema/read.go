package schema

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"dzplan/internal/types"
)

// Read returns the plain JSON of a reply that was asked for in this dialect. The
// reply must be JSON, or one fenced block of it, from end to end: JSON among
// prose may be a quotation, so such a reply comes back as it is, as does any
// reply if t is nil.
func (d Dialect) Read(reply string, t *types.Type) string {
	if t == nil {
		return reply
	}
	value := json.RawMessage(unfence(reply))
	if !json.Valid(value) {
		return reply
	}
	if d.wraps(t) {
		fields, ok := members(value)
		if !ok || len(fields) != 1 || fields[valueField] == nil {
			return string(value)
		}
		value = fields[valueField]
	}
	if d == Strict || d == Rooted && hasTuple(t) {
		value = d.restore(value, t)
	}
	return string(value)
}

func hasTuple(t *types.Type) bool {
	return t.Kind == types.KindTuple || t.Elem != nil && hasTuple(t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f types.Field) bool { return hasTuple(f.Type) })
}

func unfence(reply string) string {
	reply = strings.TrimSpace(strings.TrimPrefix(reply, "\ufeff"))
	opening, rest, _ := strings.Cut(reply, "\n")
	language := strings.TrimLeft(opening, "`")
	fence := opening[:len(opening)-len(language)]
	body, closed := strings.CutSuffix(rest, fence)
	language = strings.TrimSpace(language)
	if len(fence) < 3 || !closed || language != "" && !strings.EqualFold(language, "json") {
		return reply
	}
	return strings.TrimSpace(body)
}

// restore converts the dialect's substitutes back. It works on raw JSON so
// that numbers keep every digit.
func (d Dialect) restore(value json.RawMessage, t *types.Type) json.RawMessage {
	switch t.Kind {
	case types.KindAny:
		var text string
		if d == Strict && json.Unmarshal(value, &text) == nil && json.Valid([]byte(text)) {
			return json.RawMessage(text)
		}
	case types.KindList, types.KindSet:
		if items, ok := elements(value); ok {
			for i := range items {
				items[i] = d.restore(items[i], t.Elem)
			}
			return encode(items)
		}
	case types.KindMap:
		if d == Strict {
			return d.restoreEntries(value, t.Elem)
		}
		if fields, ok := members(value); ok {
			for name, field := range fields {
				fields[name] = d.restore(field, t.Elem)
			}
			return encode(fields)
		}
	case types.KindTuple:
		return d.restoreTuple(value, t.Elems)
	case types.KindObject:
		return d.restoreObject(value, t)
	default:
	}
	return value
}

func (d Dialect) restoreEntries(value json.RawMessage, elem *types.Type) json.RawMessage {
	entries, ok := elements(value)
	if !ok {
		return value
	}
	converted := make(map[string]json.RawMessage, len(entries))
	for _, entry := range entries {
		var key string
		pair, _ := members(entry)
		if len(pair) != 2 || pair[valueField] == nil ||
			json.Unmarshal(pair[keyField], &key) != nil || converted[key] != nil {
			return value
		}
		converted[key] = d.restore(pair[valueField], elem)
	}
	return encode(converted)
}

func (d Dialect) restoreTuple(value json.RawMessage, elems []*types.Type) json.RawMessage {
	fields, ok := members(value)
	if !ok || len(fields) != len(elems) {
		return value
	}
	items := make([]json.RawMessage, len(elems))
	for i, elem := range elems {
		item := fields[strconv.Itoa(i)]
		if item == nil {
			return value
		}
		items[i] = d.restore(item, elem)
	}
	return encode(items)
}

func (d Dialect) restoreObject(value json.RawMessage, t *types.Type) json.RawMessage {
	fields, ok := members(value)
	if !ok {
		return value
	}
	for _, f := range t.Fields {
		switch field := fields[f.Name]; {
		case field == nil:
		case d == Strict && f.Optional && string(field) == "null":
			delete(fields, f.Name)
		default:
			fields[f.Name] = d.restore(field, f.Type)
		}
	}
	return encode(fields)
}

// members splits an object. One that repeats a name does not count: keeping
// either value would hide the contradiction from the run.
func members(value json.RawMessage) (map[string]json.RawMessage, bool) {
	dec := json.NewDecoder(bytes.NewReader(value))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, false
	}
	fields := map[string]json.RawMessage{}
	for dec.More() {
		token, _ := dec.Token()
		name, ok := token.(string)
		var field json.RawMessage
		if !ok || fields[name] != nil || dec.Decode(&field) != nil {
			return nil, false
		}
		fields[name] = field
	}
	return fields, true
}

func elements(value json.RawMessage) ([]json.RawMessage, bool) {
	var items []json.RawMessage
	err := json.Unmarshal(value, &items)
	return items, err == nil && items != nil
}

// encode takes only schemas and valid JSON, and so cannot fail.
func encode(v any) json.RawMessage {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v)
	return bytes.TrimSpace(buf.Bytes())
}
