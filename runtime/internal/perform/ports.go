package perform

import (
	"errors"
	"hash/crc32"
	"net"
	"strconv"
	"sync"

	"dzplan/compiler/ir"
)

// Ports come from below the range that systems use for outgoing connections, any of
// which could take a port between our test and the program's own bind.
const (
	firstPort = 20000
	portCount = 12000
)

// reservedPorts are those handed out by this process, for any run. Their programs may not have bound them yet.
var reservedPorts sync.Map

// reservePort returns a free port. The search begins at a place that depends on the
// seed, so two processes seldom meet, and a resume usually gets the same port.
func reservePort(seed string) (int, error) {
	const mostTries = 200
	start := int(crc32.ChecksumIEEE([]byte(seed)) % portCount)
	err := errors.New("all are taken")
	for i := range mostTries {
		port := firstPort + (start+i*61)%portCount // apart, for programs that also take the next ones
		if _, taken := reservedPorts.LoadOrStore(port, true); taken {
			continue
		}
		var listener net.Listener
		listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err == nil {
			return port, listener.Close()
		}
		releasePort(port)
	}
	return 0, err
}

func releasePort(port int) { reservedPorts.Delete(port) }

// workspacePorts holds the DZPLAN_PORT of each workspace.
type workspacePorts struct {
	mu    sync.Mutex
	ports map[ir.Address]int
}

// portVariable returns the order's DZPLAN_PORT, or nothing on a machine without a loopback interface.
func (h *handler) portVariable() []string {
	p := &h.ports
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.ports[h.Workspace]; !ok {
		p.ports[h.Workspace], _ = reservePort(h.cfg.Salt + string(h.Workspace)) // most programs need no port
	}
	if port := p.ports[h.Workspace]; port != 0 {
		return []string{"DZPLAN_PORT=" + strconv.Itoa(port)}
	}
	return nil
}

func (p *workspacePorts) release(workspace ir.Address) {
	p.mu.Lock()
	defer p.mu.Unlock()
	releasePort(p.ports[workspace])
	delete(p.ports, workspace)
}

func (p *workspacePorts) releaseAll() {
	for _, port := range p.ports {
		releasePort(port)
	}
}
