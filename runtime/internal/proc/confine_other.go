//go:build !linux

package proc

import (
	"context"
	"errors"
)

func acquireConfined(context.Context, Confiner) (*reaperHandle, func(), error) {
	return nil, nil, &ConfineError{Err: errors.ErrUnsupported}
}
