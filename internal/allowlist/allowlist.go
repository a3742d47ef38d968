// Package allowlist reads and compares the entries of a sandbox block, for the
// compiler and for the sandbox alike.
package allowlist

import (
	"errors"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
)

// anyHost is the entry that allows every host except this machine.
const anyHost = "*"

// A Host is an entry of `network`, or the destination of a connection.
type Host struct {
	Name string // in lower case: a name, an IP address, "*.DOMAIN" or "*"
	Port int    // 0 is any port
}

var (
	errHost     = errors.New(`write a host without a scheme or path, such as "example.com", "*.example.com" or "example.com:8443"`)
	errPort     = errors.New("a port is a number from 1 to 65535")
	errLoopback = errors.New(`this machine needs a port, as in "localhost:5432"`)
	errPath     = errors.New(`write one file or directory, without ".." or a wildcard: absolute, from "~/", or from the project root`)
)

// ParseHost reads HOST or HOST:PORT.
func ParseHost(entry string) (Host, error) {
	if strings.Contains(entry, "/") {
		return Host{}, errHost
	}
	h := Host{Name: entry}
	if name, port, err := net.SplitHostPort(entry); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Host{}, errPort
		}
		h = Host{name, int(number)}
	}
	h.Name = strings.TrimSuffix(strings.ToLower(h.Name), ".")
	if ip, err := netip.ParseAddr(strings.Trim(h.Name, "[]")); err == nil && ip.Zone() == "" {
		h.Name = ip.Unmap().String()
	} else if h.Name != anyHost && !isDomain(strings.TrimPrefix(h.Name, "*.")) {
		return Host{}, errHost
	}
	if h.IsLoopback() && h.Port == 0 {
		return Host{}, errLoopback
	}
	return h, nil
}

func isDomain(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	return len(name) <= 253 && strings.Trim(name, letters) == "" && !slices.Contains(strings.Split(name, "."), "")
}

// String returns the host as an entry.
func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}

// IsLoopback reports whether the host is this machine by its spelling.
func (h Host) IsLoopback() bool {
	ip, err := netip.ParseAddr(h.Name)
	return h.Name == "localhost" || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}

// IsWildcard reports whether the entry stands for more than one name.
func (h Host) IsWildcard() bool { return strings.HasPrefix(h.Name, "*") }

// Covers reports whether h allows all that other does.
func (h Host) Covers(other Host) bool {
	if h.Port != 0 && h.Port != other.Port {
		return false
	}
	if h.IsWildcard() {
		return !other.IsLoopback() && strings.HasSuffix(other.Name, h.Name[1:])
	}
	return h.Name == other.Name
}

// CoversHost reports whether one of the entries allows all that entry does.
func CoversHost(entries []string, entry string) bool {
	inner, err := ParseHost(entry)
	return err == nil && slices.ContainsFunc(entries, func(e string) bool {
		outer, err := ParseHost(e)
		return err == nil && outer.Covers(inner)
	})
}

// CheckPath returns what is wrong with an entry of `read` or `write`.
func CheckPath(entry string) error {
	parts := strings.Split(entry, "/")
	isOtherHome := strings.HasPrefix(entry, "~") && parts[0] != "~"
	if entry == "" || isOtherHome || slices.Contains(parts, "..") || strings.ContainsAny(entry, "*\x00") {
		return errPath
	}
	return nil
}

// CoversPath reports whether entry is one of the entries or inside one, by spelling alone.
func CoversPath(entries []string, entry string) bool {
	entry = anchored(entry)
	return slices.ContainsFunc(entries, func(e string) bool { return e == "/" || strings.HasPrefix(entry, anchored(e)) })
}

// anchored returns a clean path that starts with "/", "~/" or "./", and ends with a slash.
func anchored(entry string) string {
	clean := strings.TrimSuffix(path.Clean(entry), "/") + "/"
	if path.IsAbs(entry) || strings.HasPrefix(entry, "~") || clean == "./" {
		return clean
	}
	return "./" + clean
}
