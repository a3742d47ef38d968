package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"dzplan/internal/allowlist"
	"dzplan/internal/sleep"
	"dzplan/runtime/internal/proc"
)

const (
	// firstProxyPort is above the ports that Linux hands out by itself.
	firstProxyPort = 61080

	retryInterval = 20 * time.Millisecond
)

var (
	loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	loopback6 = netip.IPv6Loopback()
)

// A network is what a sandbox can reach, and what can reach it.
type network struct {
	*proxy
	proxyPort int
	forwarded []allowlist.Host // on the host's loopback
	published []int
	probed    int
}

func newNetwork(spec Spec) *network {
	entries := slices.Clone(spec.Network)
	var quiet []string
	if spec.Backend != nil {
		entries = append(entries, spec.Backend.Hosts...)
		quiet = spec.Backend.Quiet
	}
	for _, port := range append(slices.Clip(spec.HostPorts), spec.ProbedPort) { // parseHosts drops port 0
		entries = append(entries, "localhost:"+strconv.Itoa(port))
	}
	n := &network{
		proxy:     &proxy{allowed: parseHosts(entries), quiet: parseHosts(quiet), onRefusal: spec.Refused},
		proxyPort: firstProxyPort, published: spec.OwnPorts, probed: spec.ProbedPort,
	}
	n.upstream = upstreamProxy(slices.Concat(spec.Environ, spec.ProxyEnv))
	taken := slices.Clone(spec.OwnPorts)
	for _, host := range n.allowed {
		if host.IsLoopback() && !slices.Contains(spec.OwnPorts, host.Port) {
			n.forwarded = append(n.forwarded, host)
			taken = append(taken, host.Port)
		}
	}
	for slices.Contains(taken, n.proxyPort) {
		n.proxyPort++
	}
	return n
}

// parseHosts leaves out what is not an entry, such as a mistyped address in a CLI's settings.
func parseHosts(entries []string) (hosts []allowlist.Host) {
	for _, entry := range entries {
		if host, err := allowlist.ParseHost(entry); err == nil {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// variables point programs at the proxy.
func (n *network) variables() []string {
	const direct = "localhost,127.0.0.1,::1,0.0.0.0"
	address := "http://127.0.0.1:" + strconv.Itoa(n.proxyPort)
	variables := []string{"NO_PROXY=" + direct, "no_proxy=" + direct, "NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"} {
		variables = append(variables, name+"="+address)
	}
	return variables
}

// serve opens the ports of one network namespace. Stop closes them and their connections.
func (n *network) serve(socket proc.SocketFunc) (stop func(), _ error) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	stop = func() {
		cancel()
		serving.Wait()
	}
	listener, err := listenInside(socket, netip.AddrPortFrom(loopback4, uint16(n.proxyPort)))
	if err != nil {
		stop()
		return nil, err
	}
	serving.Go(func() { n.proxy.serve(ctx, listener) })

	opened := map[netip.AddrPort]bool{}
	for _, host := range n.forwarded {
		if host.Port == n.probed && !listens(host) {
			continue
		}
		for _, address := range insideAddresses(host) {
			if opened[address] {
				continue
			}
			opened[address] = true
			listener, err := listenInside(socket, address)
			switch {
			case err == nil:
				dial := func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", host.String()) }
				serving.Go(func() { forward(ctx, listener, dial) })
			case address.Addr().Is4(): // a machine may have no IPv6
				stop()
				return nil, fmt.Errorf("cannot forward %s: %w", host, err)
			}
		}
	}
	for _, port := range n.published {
		serving.Go(func() { publish(ctx, socket, uint16(port)) })
	}
	return stop, nil
}

func listens(host allowlist.Host) bool {
	conn, err := net.DialTimeout("tcp", host.String(), dialTimeout)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func insideAddresses(host allowlist.Host) []netip.AddrPort {
	port := uint16(host.Port)
	if ip, err := netip.ParseAddr(host.Name); err == nil && !ip.IsUnspecified() {
		return []netip.AddrPort{netip.AddrPortFrom(ip, port)}
	}
	return []netip.AddrPort{netip.AddrPortFrom(loopback4, port), netip.AddrPortFrom(loopback6, port)}
}

// publish forwards a port of the host to the same port inside. It listens only once the
// process does, so that a test for an open port says the same as without a sandbox.
func publish(ctx context.Context, socket proc.SocketFunc, port uint16) {
	dial := func() (net.Conn, error) {
		conn, err := dialInside(socket, netip.AddrPortFrom(loopback4, port))
		if err != nil {
			return dialInside(socket, netip.AddrPortFrom(loopback6, port))
		}
		return conn, nil
	}
	for ctx.Err() == nil {
		if conn, err := dial(); err == nil {
			_ = conn.Close()
			if listener, err := net.Listen("tcp", netip.AddrPortFrom(loopback4, port).String()); err == nil {
				forward(ctx, listener, dial)
				return
			}
		}
		sleep.For(ctx, retryInterval)
	}
}

// forward joins each connection to a new one from dial, until ctx ends.
func forward(ctx context.Context, listener net.Listener, dial func() (net.Conn, error)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for ctx.Err() == nil {
		client, err := listener.Accept()
		if err != nil { // it is closed, or for now there are too many open files
			sleep.For(ctx, retryInterval)
			continue
		}
		go func() {
			defer client.Close()
			if server, err := dial(); err == nil {
				join(ctx, client, client, server)
			}
		}()
	}
}

// join copies both ways until both have ended, or ctx has. It reads the client through fromClient, and closes server.
func join(ctx context.Context, client net.Conn, fromClient io.Reader, server net.Conn) {
	closeBoth := func() {
		_ = client.Close()
		_ = server.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pass := func(to net.Conn, from io.Reader) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() { pass(server, fromClient) })
	pass(client, server)
	sending.Wait()
}
