package effect

import (
	"encoding/json"
	"errors"
	"slices"
)

// MarshalJSON writes the header's fields, and then the effect under its key.
func (o Order) MarshalJSON() ([]byte, error) {
	if o.Effect == nil {
		return nil, errors.New("the order has no effect")
	}
	return joinObjects(o.Header, map[string]Effect{o.Effect.key(): o.Effect})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (o *Order) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	for _, e := range all() {
		if encoded, ok := fields[e.key()]; ok {
			*o = Order{Effect: e}
			return errors.Join(json.Unmarshal(data, &o.Header), json.Unmarshal(encoded, e))
		}
	}
	return errors.New("the order asks for an effect that this version does not know; use a newer one")
}

// NewOutcome returns an outcome with an empty result of the effect's type. The
// JSON of an outcome does not name that type, so decode into one of these.
func (o Order) NewOutcome() Outcome {
	return Outcome{Status: Status{ID: o.ID}, Result: o.Effect.newResult()}
}

// MarshalJSON writes the fields of the status and of the result side by side.
func (o Outcome) MarshalJSON() ([]byte, error) {
	if o.Result == nil {
		return json.Marshal(o.Status)
	}
	return joinObjects(o.Status, o.Result)
}

// UnmarshalJSON fills in an outcome that [Order.NewOutcome] made.
func (o *Outcome) UnmarshalJSON(data []byte) error {
	if o.Result == nil {
		return errors.New("an outcome can be decoded only for its order")
	}
	return errors.Join(json.Unmarshal(data, &o.Status), json.Unmarshal(data, o.Result))
}

// joinObjects encodes two values as one object. The first has at least one field.
func joinObjects(first, second any) ([]byte, error) {
	head, err := json.Marshal(first)
	if err != nil {
		return nil, err
	}
	tail, err := json.Marshal(second)
	if err != nil || string(tail) == "{}" {
		return head, err
	}
	return slices.Concat(head[:len(head)-1], []byte(","), tail[1:]), nil
}
