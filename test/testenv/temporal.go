package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Server is a Temporal development server on the loopback address. It keeps
// its data when it is killed.
type Server struct {
	Address string

	t       testing.TB
	program string
	args    []string
	home    string
	cmd     *exec.Cmd
}

// Temporal starts a server that lasts as long as the test. Each of settings is a
// KEY=VALUE of its dynamic configuration.
func Temporal(t testing.TB, settings ...string) *Server {
	t.Helper()
	s := &Server{Address: FreeAddress(t), t: t, program: Tool(t, "temporal"), home: t.TempDir()}
	host, port, _ := net.SplitHostPort(s.Address)
	s.args = []string{
		"--headless", "--ip", host, "--port", port, "--log-level", "error",
		"--db-filename", filepath.Join(s.home, "db"), "--sqlite-pragma", "synchronous=off",
	}
	for _, setting := range settings {
		s.args = append(s.args, "--dynamic-config-value", setting)
	}
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Env = []string{"HOME=" + s.home, "USER=test", "TMPDIR=" + s.home}
	return cmd
}

// CLI runs Temporal's own command line against the server, and returns its output.
func (s *Server) CLI(args ...string) ([]byte, error) {
	return s.command(slices.Concat(args, []string{"--address", s.Address})...).Output()
}

// Start starts a server that was killed, and returns once it answers.
func (s *Server) Start() {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.home, "log"))
	require.NoError(s.t, err)
	defer log.Close()
	s.cmd = s.command(append([]string{"server", "start-dev"}, s.args...)...)
	s.cmd.Stdout, s.cmd.Stderr = log, log
	require.NoError(s.t, s.cmd.Start())
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(250 * time.Millisecond) {
		if _, err := s.CLI("task-queue", "describe", "--task-queue", "any", "--legacy-mode"); err == nil {
			return
		} else if time.Now().After(deadline) {
			logged, _ := os.ReadFile(log.Name())
			s.t.Fatalf("the Temporal server did not start: %v\n%s", err, logged)
		}
	}
}

// Kill ends the server without warning.
func (s *Server) Kill() {
	if s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Kill() // it may be dead already
		_ = s.cmd.Wait()
	}
}
