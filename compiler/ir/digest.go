package ir

// The digest hashes the program's fields under their JSON names. It finds them
// by reflection, so a new field counts unless it is listed here, and it leaves
// out empty ones, so a new field does not change the digests of stored programs.

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/types"
)

// excludedFromDigest reports whether a field says only where or how the plan was written.
func excludedFromDigest(owner reflect.Type, field string) bool {
	switch owner {
	case reflect.TypeFor[Program]():
		return field == "Digest" || field == "Silenced" || field == "Partial" || field == "Imported" || field == "SettingsFiles"
	case reflect.TypeFor[Backend]():
		return field == "Dir" || field == "Range"
	}
	return field == "Range"
}

// Sum returns the digest of the program's meaning, as "sha256:" and 64 hexadecimal
// digits. Positions, file names and silenced warnings do not count.
func (p *Program) Sum() string {
	d := digester{plans: map[*Plan]string{}, fields: map[reflect.Type][]hashedField{}}
	return "sha256:" + d.sum(reflect.ValueOf(p).Elem())
}

type digester struct {
	out    *bufio.Writer
	plans  map[*Plan]string // a callee is hashed once, however often it is called
	fields map[reflect.Type][]hashedField
}

type hashedField struct {
	name  string
	index int
}

func (d digester) sum(v reflect.Value) string {
	h := sha256.New()
	d.out = bufio.NewWriter(h)
	d.value(v)
	_ = d.out.Flush() // a hash takes every write
	return hex.EncodeToString(h.Sum(nil))
}

func (d digester) count(n int) {
	_, _ = d.out.Write(binary.AppendUvarint(d.out.AvailableBuffer(), uint64(n)))
}

func (d digester) text(s string) {
	if !utf8.ValidString(s) {
		s = string([]rune(s)) // as JSON will store it
	}
	d.count(len(s))
	_, _ = d.out.WriteString(s)
}

func (d digester) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		d.text(v.String())
	case reflect.Pointer:
		d.pointer(v)
	case reflect.Struct:
		for _, f := range d.fieldsOf(v.Type()) {
			if field := v.Field(f.index); !empty(field) {
				d.text(f.name)
				d.value(field)
			}
		}
		d.text("")
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[json.RawMessage]() { // whose layout JSON does not keep
			decoded, _ := values.Decode(types.Any, v.Bytes())
			d.constant(decoded)
			return
		}
		d.count(v.Len())
		for i := range v.Len() {
			d.value(v.Index(i))
		}
	case reflect.Map:
		d.count(v.Len())
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			d.text(key.String())
			d.value(v.MapIndex(key))
		}
	default:
		d.text(fmt.Sprint(v.Interface()))
	}
}

func empty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

func (d digester) fieldsOf(t reflect.Type) []hashedField {
	fields, ok := d.fields[t]
	if ok {
		return fields
	}
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.IsExported() && name != "-" && !excludedFromDigest(t, f.Name) {
			fields = append(fields, hashedField{name, f.Index[0]})
		}
	}
	slices.SortFunc(fields, func(a, b hashedField) int { return strings.Compare(a.name, b.name) })
	d.fields[t] = fields
	return fields
}

func (d digester) pointer(v reflect.Value) {
	if v.IsNil() {
		d.text("")
		return
	}
	switch p := v.Interface().(type) {
	case *Expr:
		d.expr(p)
	case *Plan:
		if d.plans[p] == "" {
			d.plans[p] = d.sum(v.Elem())
		}
		d.text(d.plans[p])
	case *Stage:
		if kind.Of(p.Kind).Body == kind.Callee { // the callee counts, and not its file's name
			stage := *p
			stage.Attrs = maps.Clone(p.Attrs)
			delete(stage.Attrs, kind.AttrSource)
			v = reflect.ValueOf(&stage)
		}
		d.value(v.Elem())
	default:
		d.value(v.Elem())
	}
}

func (d digester) expr(e *Expr) {
	if e == nil {
		d.text("")
		return
	}
	for _, s := range [...]string{string(e.Op), e.Name, e.Field, e.Scope} {
		d.text(s)
	}
	if e.Op == OpConst {
		d.constant(e.Value)
	}
	d.pointer(reflect.ValueOf(e.storedType()))
	d.count(len(e.Args))
	for _, arg := range e.Args {
		d.expr(arg)
	}
}

func (d digester) constant(v cty.Value) {
	if s, ok := values.Text(v); ok {
		d.text("string")
		d.text(s)
		return
	}
	data, _ := values.Encode(v) // only a partial program has a constant without JSON
	d.text("json")
	d.text(string(data))
}
