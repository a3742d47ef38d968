package flow

// The SDK checks a marker against the payload size limit before it moves large
// payloads to the git remote. So a large value is compressed and split over
// several markers.

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"slices"

	"go.temporal.io/sdk/workflow"
)

// MaxPart is the most bytes of a value in one marker.
const MaxPart = 1 << 20

// A marker holds a value, or says how many markers follow with its parts.
type marker struct {
	Value json.RawMessage `json:"value,omitempty"`
	Parts int             `json:"parts,omitempty"`
}

// recordValue is [workflow.SideEffect] for a value of any size. It returns the value
// as JSON, and its [payloadCost]. It never yields, so one workflow task stores all parts.
func recordValue(ctx workflow.Context, produce func() any) (value []byte, cost int, err error) {
	var head marker
	var parts [][]byte
	err = workflow.SideEffect(ctx, func(workflow.Context) any {
		value, err := json.Marshal(produce())
		if err != nil {
			panic(err) // which fails only this workflow task
		}
		if len(value) < MaxInline {
			return marker{Value: value}
		}
		parts = slices.Collect(slices.Chunk(compress(value), MaxPart))
		return marker{Parts: len(parts)}
	}).Get(&head)
	if err != nil || head.Parts == 0 {
		return head.Value, payloadCost(len(head.Value)), err
	}
	var packed bytes.Buffer
	for i := range head.Parts {
		var part []byte
		if err := workflow.SideEffect(ctx, func(workflow.Context) any { return parts[i] }).Get(&part); err != nil {
			return nil, 0, err
		}
		packed.Write(part)
		cost += payloadCost(len(part))
	}
	r, err := gzip.NewReader(&packed)
	if err == nil {
		value, err = io.ReadAll(r)
	}
	return value, cost, err
}

func compress(value []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // a valid level
	_, _ = w.Write(value)                                // writing to a buffer cannot fail
	_ = w.Close()
	return packed.Bytes()
}
