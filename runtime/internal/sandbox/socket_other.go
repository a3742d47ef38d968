//go:build !linux

package sandbox

import (
	"errors"
	"net"
	"net/netip"

	"dzplan/runtime/internal/proc"
)

func listenInside(proc.SocketFunc, netip.AddrPort) (net.Listener, error) {
	return nil, errors.ErrUnsupported
}

func dialInside(proc.SocketFunc, netip.AddrPort) (net.Conn, error) { return nil, errors.ErrUnsupported }
