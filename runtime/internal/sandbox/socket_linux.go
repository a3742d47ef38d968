package sandbox

import (
	"net"
	"net/netip"
	"os"
	"syscall"

	"dzplan/runtime/internal/proc"
)

func listenInside(socket proc.SocketFunc, address netip.AddrPort) (net.Listener, error) {
	f, err := socket(address.Addr().Is6())
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := syscall.Bind(int(f.Fd()), socketAddress(address)); err != nil {
		return nil, os.NewSyscallError("bind", err)
	}
	if err := syscall.Listen(int(f.Fd()), syscall.SOMAXCONN); err != nil {
		return nil, os.NewSyscallError("listen", err)
	}
	return net.FileListener(f)
}

func dialInside(socket proc.SocketFunc, address netip.AddrPort) (net.Conn, error) {
	f, err := socket(address.Addr().Is6())
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := syscall.Connect(int(f.Fd()), socketAddress(address)); err != nil {
		return nil, os.NewSyscallError("connect", err)
	}
	return net.FileConn(f)
}

func socketAddress(address netip.AddrPort) syscall.Sockaddr {
	if address.Addr().Is6() {
		return &syscall.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	}
	return &syscall.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
}
