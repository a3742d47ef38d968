package modules

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dzplan/internal/lazyregexp"
)

// LockFile is the name of the file, at a project's root, that pins its modules.
const LockFile = "dzplan.lock"

const (
	lockSchema  = "dzplan-lock/1"
	maxLockSize = 1 << 20
)

// A Pin fixes the content of a module.
type Pin struct {
	Module
	Tag    bool   `json:"tag,omitempty"` // Ref named a tag, which is not expected to move
	Commit string `json:"commit"`
	Digest string `json:"digest"` // of the files; see [Digest]
}

// A Lock holds a project's pins.
type Lock map[Module]Pin

type lockDocument struct {
	Schema  string `json:"schema"`
	Modules []Pin  `json:"modules"`
}

var validDigest = lazyregexp.New(`^sha256:[0-9a-f]{64}$`)

// ParseLock reads the content of a lock file.
func ParseLock(data []byte) (Lock, error) {
	if len(data) > maxLockSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxLockSize>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var document lockDocument
	err := json.Unmarshal(data, &document)
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:max(syntaxErr.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("line %d is not JSON: %w", line, err)
	}
	if err != nil || document.Schema != lockSchema {
		return nil, fmt.Errorf("it is not in the format %s; a newer dzplan may have written it", lockSchema)
	}
	lock := Lock{}
	for i, pin := range document.Modules {
		if err := pin.validate(); err != nil {
			return nil, fmt.Errorf("module %d is not valid: %w", i+1, err)
		}
		if _, repeated := lock[pin.Module]; repeated {
			return nil, fmt.Errorf("it pins %s twice", pin.Module)
		}
		lock[pin.Module] = pin
	}
	return lock, nil
}

func (p Pin) validate() error {
	switch {
	case !IsCommit(p.Commit):
		return errors.New("its commit is not a full commit id")
	case IsCommit(p.Ref) && p.Ref != p.Commit:
		return errors.New("its commit is not the one that its ref names")
	case !validDigest().MatchString(p.Digest):
		return errors.New("its digest is not sha256: and 64 hexadecimal digits")
	}
	return p.check()
}

// Pins returns the pins by URL and ref.
func (l Lock) Pins() []Pin {
	pins := make([]Pin, 0, len(l))
	for _, pin := range l {
		pins = append(pins, pin)
	}
	slices.SortFunc(pins, func(a, b Pin) int {
		return cmp.Or(strings.Compare(a.URL, b.URL), strings.Compare(a.Ref, b.Ref))
	})
	return pins
}

// Encode returns the content of the lock file.
func (l Lock) Encode() ([]byte, error) {
	data, err := json.MarshalIndent(lockDocument{lockSchema, l.Pins()}, "", "  ")
	if len(data) >= maxLockSize {
		return nil, fmt.Errorf("%s would be larger than the limit of %d MiB", LockFile, maxLockSize>>20)
	}
	return append(data, '\n'), err
}
