package ir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// Decode reads a program's JSON. It refuses another version of the format, and
// a program that is malformed or differs from its digest.
func Decode(data []byte) (*Program, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var p Program
	err := json.Unmarshal(data, &p)
	if err != nil { // another version need not fit this one's shape
		var header struct{ Schema string }
		if json.Unmarshal(data, &header) != nil || header.Schema == Schema {
			return nil, fmt.Errorf("the compiled plan is damaged: %w", err)
		}
		p.Schema = header.Schema
	}
	switch {
	case p.Schema == "":
		return nil, errors.New("this is not a compiled plan: it has no \"schema\"")
	case p.Schema != Schema:
		return nil, fmt.Errorf("the compiled plan has the format %.40q and this dzplan reads %q; "+
			"use the dzplan that compiled it", p.Schema, Schema)
	}
	if err := p.checkShape(); err != nil {
		return nil, fmt.Errorf("the compiled plan is damaged: %w", err)
	}
	if p.Sum() != p.Digest {
		return nil, errors.New("the compiled plan is damaged: it does not match its digest")
	}
	return &p, nil
}

// exprJSON is an Expr as stored. A whole tree is copied at once, since nested
// marshalers would each scan their text again.
type exprJSON struct {
	Op    Op              `json:"op"`
	Name  string          `json:"name,omitempty"`
	Field string          `json:"field,omitempty"`
	Scope string          `json:"scope,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
	Type  *types.Type     `json:"type,omitempty"` // also of a constant with a set in it, which JSON cannot show
	Args  []*exprJSON     `json:"args,omitempty"`
	Range diag.Range      `json:"range,omitzero"`
}

// MarshalJSON writes the expression as a tree of operations.
func (e *Expr) MarshalJSON() ([]byte, error) {
	stored, err := e.stored()
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false) // the outer encoder decides
	err = enc.Encode(stored)
	return b.Bytes(), err
}

func (e *Expr) stored() (j *exprJSON, err error) {
	if e == nil {
		return nil, nil
	}
	j = &exprJSON{Op: e.Op, Name: e.Name, Field: e.Field, Scope: e.Scope, Type: e.storedType(), Range: e.Range}
	if e.Op == OpConst {
		j.Value, err = values.Encode(e.Value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.Range, err)
		}
	}
	j.Args = make([]*exprJSON, len(e.Args))
	for i, arg := range e.Args {
		j.Args[i], err = arg.stored()
		if err != nil {
			return nil, err
		}
	}
	return j, nil
}

func (e *Expr) storedType() *types.Type {
	switch e.Op {
	case OpConvert:
		return e.Type
	case OpConst:
		if t := setsIn(e.Value); t != types.Any {
			return t
		}
	}
	return nil
}

// setsIn returns the most general type that shows where v has sets: Any if it has none.
func setsIn(v cty.Value) *types.Type {
	if !values.IsSequence(v) && !values.IsMapping(v) {
		return types.Any
	}
	if v.Type().IsSetType() {
		return values.Of(v)
	}
	var (
		elems  []*types.Type
		fields []types.Field
		found  bool
	)
	for key, elem := range v.Elements() {
		t := setsIn(elem)
		found = found || t != types.Any
		if values.IsMapping(v) {
			fields = append(fields, types.Field{Name: key.AsString(), Type: t})
		} else {
			elems = append(elems, t)
		}
	}
	switch {
	case !found:
		return types.Any
	case values.IsMapping(v):
		return types.Object(fields...)
	}
	return types.Tuple(elems...)
}

// UnmarshalJSON reads what MarshalJSON wrote, and refuses a malformed tree.
func (e *Expr) UnmarshalJSON(data []byte) error {
	var j exprJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	return e.load(&j)
}

func (e *Expr) load(j *exprJSON) (err error) {
	*e = Expr{Op: j.Op, Name: j.Name, Field: j.Field, Scope: j.Scope, Range: j.Range}
	if (j.Type != nil || j.Op == OpConvert) && !wellFormed(j.Type) {
		return fmt.Errorf("the operation %.20q has a malformed type", j.Op)
	}
	switch j.Op {
	case OpConvert:
		e.Type = j.Type
	case OpConst:
		e.Value, err = values.Decode(types.Any, j.Value)
		if err == nil && j.Type != nil {
			e.Value, err = values.Convert(e.Value, j.Type)
		}
		if err != nil {
			return fmt.Errorf("a constant: %w", err)
		}
	}
	for _, stored := range j.Args {
		var arg *Expr
		if stored != nil {
			arg = new(Expr)
			if err := arg.load(stored); err != nil {
				return err
			}
		}
		e.Args = append(e.Args, arg)
	}
	return e.checkShape()
}
