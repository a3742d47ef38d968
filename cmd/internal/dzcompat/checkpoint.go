package dzcompat

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"unicode/utf16"

	"dzplan/internal/atomicfile"
	"dzplan/internal/loopplan"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

const (
	checkpointFile = "checkpoints.jsonl"

	// maxCheckpoint is the format's limit on a line, in UTF-16 code units.
	maxCheckpoint = 12_000
)

type checkpoint struct {
	Stage     string          `json:"stage"`
	InputHash string          `json:"inputHash"`
	Result    json.RawMessage `json:"result"` // a reply or, for a region, a list with each item's last reply
}

// writeCheckpoints writes a line for each finished step or region that is not a pause.
func (p *Plan) writeCheckpoints(dir string, v *run.View) error {
	done := p.done(v)
	results := map[*loopplan.Boundary]json.RawMessage{}
	var lines bytes.Buffer
	for _, b := range p.Boundaries {
		if b.Pause != nil || !done[b.Step.Stage] {
			continue
		}
		results[b] = p.result(v, b)
		input := sha256.New()
		fmt.Fprintf(input, "%s %q %q", execFp(v), b.Step.ID, b.Step.Prompt)
		for _, dep := range b.Step.Deps {
			fmt.Fprintf(input, " %s", results[dep.Boundary])
		}
		var line bytes.Buffer
		if err := safetext.WriteJSON(&line, checkpoint{b.Step.ID, fmt.Sprintf("%.8x", input.Sum(nil)), results[b]}); err != nil {
			return err
		}
		if len(utf16.Encode(bytes.Runes(bytes.TrimSpace(line.Bytes())))) <= maxCheckpoint {
			lines.Write(line.Bytes())
		}
	}
	return atomicfile.Write(filepath.Join(dir, stateDir, checkpointFile), lines.Bytes())
}

func (p *Plan) result(v *run.View, b *loopplan.Boundary) json.RawMessage {
	last := b.Step
	if b.Fanout != nil {
		last = b.Fanout.Chain[len(b.Fanout.Chain)-1]
	}
	replies := map[string]*run.Stage{} // by item; the latest, after any redo
	for s, step := range p.agents(v) {
		if step != last || s.State != run.StageOK {
			continue
		}
		if item := itemOf(s, step); replies[item] == nil || !s.EndedAt.Before(replies[item].EndedAt) {
			replies[item] = s
		}
	}
	text := func(item string) *string {
		if s := replies[item]; s != nil {
			return &s.Text
		}
		return nil
	}
	var encoded bytes.Buffer // strings always encode
	if b.Fanout == nil {
		_ = safetext.WriteJSON(&encoded, text(""))
		return encoded.Bytes()
	}
	list := make([]*string, len(b.Fanout.Items))
	for i, item := range b.Fanout.Items {
		list[i] = text(item)
	}
	_ = safetext.WriteJSON(&encoded, list)
	return encoded.Bytes()
}
