package journal

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"dzplan/compiler/ir"
	"dzplan/internal/atomicfile"
	"dzplan/runtime/run"
)

// A Pin is all that a run keeps of the files it was started with.
//
// A pin's file is named for its program's digest and written before the record
// that names that digest, so after a crash in the middle of a change of plan
// the journal still names a whole pin.
type Pin struct {
	Program *ir.Program
	Origin  run.Origin
	Mock    *run.Script
}

// A storedPin is written with an *ir.Program, and read with its JSON, which ir.Decode checks.
type storedPin[Program any] struct {
	Version int         `json:"v"`
	Origin  run.Origin  `json:"origin"`
	Mock    *run.Script `json:"mock,omitempty"`
	Program Program     `json:"program"`
}

func pinFile(dir, digest string) string {
	hex := digest[strings.LastIndexAny(digest, `:/\`)+1:]
	return filepath.Join(dir, fmt.Sprintf("plan-%.16s.json", hex))
}

// Prepare starts to encode a pin, which takes a while, and returns the function
// that stores it in a run's directory.
func (p Pin) Prepare() (write func(dir string) error) {
	encode := sync.OnceValues(func() ([]byte, error) {
		return encodeLine(storedPin[*ir.Program]{version, p.Origin, p.Mock, p.Program}, "")
	})
	go encode() //nolint:errcheck // write gets the same error
	return func(dir string) error {
		line, err := encode()
		if err != nil {
			return err
		}
		return StorageError(atomicfile.Write(pinFile(dir, p.Program.Digest), line))
	}
}

// ReadPin returns the pin of the program with that digest.
func ReadPin(dir, digest string) (Pin, error) {
	path := pinFile(dir, digest)
	var stored storedPin[json.RawMessage]
	var program *ir.Program
	data, err := os.ReadFile(path)
	if err == nil {
		err = checkLine(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err == nil {
		program, err = ir.Decode(stored.Program)
	}
	if err == nil && program.Digest != digest {
		err = fmt.Errorf("it has digest %s, not %s", program.Digest, digest)
	}
	if err != nil {
		return Pin{}, damaged("the pinned plan "+path, err)
	}
	return Pin{program, stored.Origin, stored.Mock}, nil
}
