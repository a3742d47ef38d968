package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	"dzplan/internal/allowlist"
)

const (
	maxRefused  = 20
	dialTimeout = 30 * time.Second
)

// A proxy is an HTTP proxy that connects only to the allowed hosts. It does not look inside a tunnel.
type proxy struct {
	allowed, quiet []allowlist.Host
	upstream       func(*url.URL) (*url.URL, error) // the user's own proxy for an address, or nil
	onRefusal      func(entry string)

	mu      sync.Mutex
	refused []string
}

// serve returns when ctx has ended.
func (p *proxy) serve(ctx context.Context, listener net.Listener) {
	server := &http.Server{
		Handler: p, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(listener) // it fails only once it is closed
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := *r.URL
	if r.Method == http.MethodConnect {
		target.Scheme = "https"
	}
	host, err := allowlist.ParseHost(hostPort(&target))
	if err != nil || host.IsWildcard() {
		http.Error(w, "dzplan's sandbox: this is a proxy, and the request names no host", http.StatusBadRequest)
		return
	}
	covering := slices.DeleteFunc(slices.Clone(p.allowed), func(entry allowlist.Host) bool { return !entry.Covers(host) })
	if len(covering) == 0 {
		p.fail(w, host, errRefused)
		return
	}
	dialer := &net.Dialer{Timeout: dialTimeout}
	upstream, err := p.upstream(&target)
	if err != nil {
		p.fail(w, host, errors.New("the proxy settings are not valid")) // the error would quote a password
		return
	}
	if upstream == nil && !slices.ContainsFunc(covering, func(entry allowlist.Host) bool { return !entry.IsWildcard() }) {
		dialer.Control = refuseLocal
	}
	if r.Method == http.MethodConnect {
		p.tunnel(w, r, host, dialer, upstream)
		return
	}
	relay := &httputil.ReverseProxy{
		// The Host header must not choose another site than the one that was allowed.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Host = ""
			r.Out.URL.RawQuery = r.In.URL.RawQuery
		},
		Transport: &http.Transport{
			Proxy: http.ProxyURL(upstream), DialContext: dialer.DialContext, DisableKeepAlives: true, DisableCompression: true,
		},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, host, err) },
	}
	relay.ServeHTTP(w, r)
}

// hostPort returns the host of a URL with its port, which the scheme may imply.
func hostPort(u *url.URL) string {
	implied := "80"
	if u.Scheme == "https" || u.Scheme == "wss" {
		implied = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), implied))
}

// HostOfURL returns the entry that allows an HTTP or WebSocket address, or "" for any other text.
func HostOfURL(address string) string {
	u, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme) {
		return ""
	}
	host, err := allowlist.ParseHost(hostPort(u))
	if err != nil || host.IsWildcard() {
		return ""
	}
	return host.String()
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request, host allowlist.Host, dialer *net.Dialer, upstream *url.URL) {
	server, err := dialThrough(r.Context(), dialer, upstream, host.String())
	if err != nil {
		p.fail(w, host, err)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n") // join notices a closed connection
	sent := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
	join(r.Context(), client, io.MultiReader(sent, client), server)
}

var errRefused = errors.New("refused")

// refuseLocal keeps a wildcard from leading to this machine, or to a link-local address such as a cloud's metadata service.
func refuseLocal(_, address string, _ syscall.RawConn) error {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	ip := parsed.Addr().Unmap()
	own, _ := net.InterfaceAddrs() // without them, loopback is still refused
	isOwn := slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, err := netip.ParsePrefix(a.String())
		return err == nil && prefix.Addr() == ip
	})
	if !ip.IsGlobalUnicast() || isOwn {
		return errRefused
	}
	return nil
}

func (p *proxy) fail(w http.ResponseWriter, host allowlist.Host, err error) {
	if !errors.Is(err, errRefused) {
		http.Error(w, fmt.Sprintf("dzplan's sandbox cannot reach %s: %v", host, err), http.StatusBadGateway)
		return
	}
	isQuiet := slices.ContainsFunc(p.quiet, func(entry allowlist.Host) bool { return entry.Covers(host) })
	if (host.Port == 80 || host.Port == 443) && !host.IsLoopback() {
		host.Port = 0
	}
	if !isQuiet {
		p.noteRefusal(host.String())
	}
	http.Error(w, fmt.Sprintf("dzplan's sandbox refused %s, which is not in its `network` list", host), http.StatusForbidden)
}

func (p *proxy) noteRefusal(entry string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) == maxRefused || slices.Contains(p.refused, entry) {
		return
	}
	p.refused = append(p.refused, entry)
	if p.onRefusal != nil {
		p.onRefusal(entry)
	}
}

func (p *proxy) refusedEntries() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(slices.Values(p.refused))
}
