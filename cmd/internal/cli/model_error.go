package cli

import (
	"errors"
	"fmt"

	"dzplan/lint"
)

// ModelFlagError words lint's ModelError in terms of the --model flag.
func ModelFlagError(err error) error {
	if bad, ok := errors.AsType[*lint.OverrideError](err); ok {
		return fmt.Errorf("--model %s: %w", bad.Stage, bad.Err)
	}
	return fmt.Errorf("--model: %w", err)
}
