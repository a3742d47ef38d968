//go:build !linux && !darwin

package control

import "errors"

func peerOfSocket(int) (peer, error) { return peer{}, errors.ErrUnsupported }
