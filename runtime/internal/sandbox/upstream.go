package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"
)

// upstreamProxy reads the user's proxy settings.
func upstreamProxy(e env) func(*url.URL) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(e.get(name), e.get(strings.ToLower(name))) }
	config := httpproxy.Config{
		HTTPProxy:  cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")),
		HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY"), get("HTTP_PROXY")),
		NoProxy:    get("NO_PROXY"),
	}
	return config.ProxyFunc()
}

// dialThrough connects to an address through a proxy, or directly if that is nil.
func dialThrough(ctx context.Context, dialer *net.Dialer, upstream *url.URL, address string) (net.Conn, error) {
	switch {
	case upstream == nil:
		return dialer.DialContext(ctx, "tcp", address)
	case strings.HasPrefix(upstream.Scheme, "socks"):
		through, err := socks.FromURL(upstream, dialer)
		if err != nil {
			return nil, err
		}
		return through.Dial("tcp", address)
	}
	conn, err := dialer.DialContext(ctx, "tcp", hostPort(upstream))
	if err != nil {
		return nil, err
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	if err := requestTunnel(conn, upstream.User, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	_ = conn.SetDeadline(time.Now().Add(dialTimeout)) // a closed connection fails below
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteReader{conn}), request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("your proxy answered %s", response.Status)
	}
	return conn.SetDeadline(time.Time{})
}

// A byteReader reads a byte at a time, so that a buffer takes nothing that follows the response.
type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
