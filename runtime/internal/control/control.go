// Package control carries messages to a run that a process on this machine is working on.
//
// The run listens on a Unix socket in a private temporary directory, and names that
// socket in a file of its own directory. A socket there would often have too long a
// path, and one that a kill left behind would break tools that copy the project.
//
// A connection carries one request and one response, each a JSON value.
package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"dzplan/runtime/run"
)

const (
	schema = "dzplan-control/1"

	// AddressFile, in a run's directory, has the path of the socket.
	AddressFile = "control"

	socketName = "control.sock"
	dirPrefix  = "dzplan-"

	maxRequest = 1 << 20 // bytes
	ioTimeout  = 10 * time.Second
)

// ErrNotListening means that the run did not acknowledge a message, because it is
// stopped, starting or stopping. The same message can be sent again.
var ErrNotListening = errors.New("the run is not listening")

type request struct {
	Schema string `json:"schema"`
	Run    string `json:"run"` // the directory, since a copy of a project has the same AddressFile
	run.Message
}

type response struct {
	Schema   string        `json:"schema"`
	Delivery *run.Delivery `json:"delivery,omitempty"`
	Refusal  *run.Failure  `json:"refusal,omitempty"`
}

// Send gives a message to the run in runDir, and returns once the run has recorded it.
func Send(ctx context.Context, runDir string, m run.Message) (*run.Delivery, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", SocketOf(runDir))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotListening, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// After a kill, another user could make a socket at the same path.
	if p, err := peerOf(conn); err != nil || p.uid != os.Geteuid() {
		return nil, run.Failf(run.BadUsage, "the run belongs to another user, and only its owner can send it a message")
	}
	var r response
	sendErr := json.NewEncoder(conn).Encode(request{schema, runDir, m}) // a refusal may come before all is sent
	err = json.NewDecoder(conn).Decode(&r)
	switch {
	case r.Refusal != nil:
		return nil, r.Refusal
	case r.Delivery == nil:
		return nil, fmt.Errorf("%w: %w", ErrNotListening, cmp.Or(sendErr, err, io.EOF))
	}
	return r.Delivery, nil
}

// SocketOf returns the path in a run's AddressFile, or "" if that is not one that Listen makes.
func SocketOf(runDir string) string {
	address, _ := os.ReadFile(filepath.Join(runDir, AddressFile)) // without one, nothing listens
	path := string(address)
	if ours, _ := filepath.Match(dirPrefix+"*", filepath.Base(filepath.Dir(path))); !ours || filepath.Base(path) != socketName {
		return ""
	}
	return path
}

func decodeRequest(r io.Reader) (req request, err error) {
	limited := &io.LimitedReader{R: r, N: maxRequest}
	decoder := json.NewDecoder(limited)
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&req); {
	case err != nil && limited.N == 0:
		return req, run.Failf(run.BadUsage, "the message is over the limit of %d MiB", maxRequest>>20)
	case err != nil:
		return req, run.Failf(run.BadUsage, "the message is not %s: %.200s", schema, err.Error())
	case req.Schema != schema:
		return req, run.Failf(run.BadUsage, "the message is in the format %.40q, and this run takes %s; "+
			"send it with the dzplan that is running it", req.Schema, schema)
	}
	return req, nil
}
