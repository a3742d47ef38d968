//go:build unix

package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/proc"
	"dzplan/test/testenv"
)

// newSpec returns a spec with a home and a project of its own.
func newSpec(t testing.TB) (_ Spec, home string) {
	testenv.Bubblewrap(t)
	testenv.Tool(t, "curl")
	home = realPath(t.TempDir())
	project := filepath.Join(home, "my café")
	require.NoError(t, os.Mkdir(project, 0o755))
	environ := []string{"HOME=" + home, "PATH=" + testenv.Tools(t, "bwrap", "curl"), "TMPDIR=" + t.TempDir()}
	return Spec{Environ: environ, Project: project, Workspace: project}, home
}

func open(t testing.TB, spec Spec) *Sandbox {
	s, err := Open(spec)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func (s *Sandbox) cmd(script string) proc.Cmd {
	return proc.Cmd{Argv: []string{"sh", "-c", "exec 2>&1; " + script}, Dir: s.spec.Workspace, Env: s.spec.Environ}
}

// sh runs a script in the sandbox, and returns what it printed.
func (s *Sandbox) sh(t testing.TB, script string) string {
	var out strings.Builder
	cmd := s.cmd(script)
	cmd.Stdout = &out
	_, err := proc.Run(s.Context(t.Context()), cmd)
	require.NoError(t, err)
	return strings.TrimSpace(out.String())
}

// start starts a script, and returns once it has printed a line.
func (s *Sandbox) start(t *testing.T, script string) (_ *proc.Process, stdin io.Writer, stdout *bufio.Reader) {
	child, in, out, err := proc.StartPipes(s.Context(t.Context()), s.cmd(script))
	require.NoError(t, err)
	t.Cleanup(func() {
		child.Stop()
		_, _ = child.Wait()
		_ = in.Close()
		_ = out.Close()
	})
	stdout = bufio.NewReader(out)
	_, err = stdout.ReadString('\n')
	require.NoError(t, err)
	return child, in, stdout
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func serve(t *testing.T, text string) (address string, port int) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), server.Listener.Addr().(*net.TCPAddr).Port
}

func TestListedPaths(t *testing.T) {
	spec, home := newSpec(t)
	testenv.WriteFile(t, filepath.Join(home, "dotfiles", "tool", "rc"), "setting")
	require.NoError(t, os.Symlink("dotfiles/tool", filepath.Join(home, ".tool")))
	spec.Read = []string{filepath.Join(home, ".tool"), filepath.Join(home, "missing")}
	spec.Write = []string{filepath.Join(home, "new", "cache")}
	s := open(t, spec)

	assert.Equal(t, "setting", s.sh(t, "cat ~/.tool/rc"))
	assert.Contains(t, s.sh(t, "echo x > ~/.tool/rc"), "Read-only")
	assert.Empty(t, s.sh(t, "echo kept > ~/new/cache/file"))
	assert.Equal(t, "kept\n", read(t, filepath.Join(home, "new", "cache", "file")))
}

func TestLinksThatAStageCouldHaveMadeAreNotFollowed(t *testing.T) {
	spec, home := newSpec(t)
	key := filepath.Join(home, "keys", "key")
	testenv.WriteFile(t, key, "#!planted")
	bin := filepath.Join(spec.Project, "bin")
	require.NoError(t, os.Mkdir(bin, 0o755))
	require.NoError(t, os.Symlink(key, filepath.Join(bin, "program")))
	require.NoError(t, os.Symlink(filepath.Dir(key), filepath.Join(spec.Project, "tools")))
	spec.Environ = append(spec.Environ, "PATH="+bin+":"+spec.Project+"/tools:"+env(spec.Environ).get("PATH"))
	s := open(t, spec)
	assert.NotContains(t, s.sh(t, "cat bin/program tools/key"), "planted")
	assert.Contains(t, s.sh(t, "touch bin/git"), "Read-only", "dzplan would run it")

	spec.Read = []string{filepath.Join(spec.Project, "tools")}
	_, err := Open(spec)
	assert.ErrorIs(t, err, errUntrustedLink)
}

func TestProtectedPathCannotBeMovedAway(t *testing.T) {
	spec, _ := newSpec(t)
	hook := filepath.Join(spec.Project, ".husky", "_", "pre-commit")
	testenv.WriteFile(t, hook, "old")
	spec.Protect = []string{filepath.Dir(hook)}
	open(t, spec).sh(t, "mv .husky moved; mkdir -p .husky/_; echo new > .husky/_/pre-commit; echo new > .husky/other")
	assert.Equal(t, "old", read(t, hook))
	assert.FileExists(t, filepath.Join(spec.Project, ".husky", "other"))
}

func TestProgramsOnPathBringTheirToolchains(t *testing.T) {
	spec, home := newSpec(t)
	testenv.WriteFile(t, filepath.Join(home, "envs", "tool", "pyvenv.cfg"), "library")
	testenv.WriteFile(t, filepath.Join(home, "envs", "tool", "bin", "tool"), "#!/bin/sh\ncat ~/envs/tool/pyvenv.cfg\n")
	testenv.WriteFile(t, filepath.Join(home, ".local", "share", "token"), "planted")
	bin := filepath.Join(home, ".local", "bin")
	require.NoError(t, os.Mkdir(bin, 0o755))
	require.NoError(t, os.Symlink("../../envs/tool/bin/tool", filepath.Join(bin, "tool")))
	spec.Environ = append(spec.Environ, "PATH="+bin+":"+home+":"+env(spec.Environ).get("PATH"))
	s := open(t, spec)
	assert.Equal(t, "library", s.sh(t, "tool"))
	assert.NotContains(t, s.sh(t, "cat ~/.local/share/token"), "planted")
}

func TestInheritedDescriptorStaysOutside(t *testing.T) {
	spec, home := newSpec(t)
	testenv.WriteFile(t, filepath.Join(home, "key"), "planted")
	fd, err := syscall.Open(home, syscall.O_RDONLY, 0) // not close-on-exec
	require.NoError(t, err)
	defer syscall.Close(fd)
	script := fmt.Sprintf("cat /proc/self/fd/%d/key /proc/1/fd/%[1]d/key", fd)
	control, _ := exec.Command("sh", "-c", script).Output()
	require.Equal(t, "planted", string(control))
	assert.NotContains(t, open(t, spec).sh(t, script), "planted")
}

func TestStopIsGraceful(t *testing.T) {
	spec, _ := newSpec(t)
	child, _, _ := open(t, spec).start(t, "trap 'echo saved > file; exit 3' TERM; echo ready; sleep 600 & wait")
	child.Stop()
	exit, err := child.Wait()
	require.NoError(t, err)
	assert.Equal(t, proc.Exit{Code: 3, Stopped: true}, exit)
	assert.Equal(t, "saved\n", read(t, filepath.Join(spec.Project, "file")))
}

func TestBackendState(t *testing.T) {
	spec, home := newSpec(t)
	dir := filepath.Join(home, ".cli")
	login := filepath.Join(dir, "login.json")
	testenv.WriteFile(t, login, `"first"`)
	for _, name := range []string{"settings", "hooks/start", "history/other"} {
		testenv.WriteFile(t, filepath.Join(dir, name), "original\n")
	}
	testenv.WriteFile(t, filepath.Join(dir, "plugins", "large"), strings.Repeat("x", maxCopied+1))
	spec.Backend = &Needs{State: []State{{Dir: dir, Omit: []string{"history"}, Logins: []string{"login.json"}}}}
	s := open(t, spec)

	assert.Equal(t, "hooks\nlogin.json\nplugins\nsettings", s.sh(t, "ls ~/.cli"))
	assert.Equal(t, "changed", s.sh(t, "cd ~/.cli; echo changed | tee settings hooks/start new"))
	assert.Contains(t, s.sh(t, "touch ~/.cli/plugins/large"), "Read-only")
	assert.Equal(t, "original\noriginal\n", read(t, filepath.Join(dir, "settings"))+read(t, filepath.Join(dir, "hooks", "start")))
	assert.NoFileExists(t, filepath.Join(dir, "new"))

	// A refresh in one call reaches the user's file, and a call that is running.
	other := open(t, spec)
	_, _, stdout := other.start(t, "echo ready; until grep second ~/.cli/login.json; do sleep 0.05; done")
	s.sh(t, `cd ~/.cli; echo '"second"' > temp; mv temp login.json`)
	line, _ := stdout.ReadString('\n')
	assert.Equal(t, "\"second\"\n", line)
	assert.Equal(t, line, read(t, login))

	last, err := Open(spec)
	require.NoError(t, err)
	last.sh(t, `echo '"third"' > ~/.cli/login.json`)
	require.NoError(t, last.Close())
	assert.Equal(t, "\"third\"\n", read(t, login))
	assert.NoDirExists(t, last.dir)
}

func TestLinksOfAKilledSandboxAreRemoved(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(dir, "session")))
	RemoveLinks(dir, "")
	assert.NoFileExists(t, filepath.Join(dir, "session"))
}

func TestLinksLeftForADriverAreRemoved(t *testing.T) {
	spec, home := newSpec(t)
	spec.Backend = &Needs{}
	spec.Outputs = []string{realPath(t.TempDir())}
	s := open(t, spec)
	drivers := filepath.Join(s.tempDir(), "mirror")
	require.NoError(t, os.Symlink(home, drivers))
	assert.Empty(t, s.sh(t, "cd '"+spec.Outputs[0]+"'; mkdir d; ln -s ~/key d/session; chmod 100 d; mkfifo $TMPDIR/log"))
	assert.Equal(t, map[string]string{drivers: home}, specialFiles(append(spec.Outputs, s.dir)))
}

func TestHostLoopback(t *testing.T) {
	spec, _ := newSpec(t)
	service, port := serve(t, "service")
	endpoint, _ := serve(t, "endpoint")
	other, _ := serve(t, "other")
	spec.HostPorts = []int{port}
	spec.Backend = &Needs{Hosts: []string{endpoint}}
	spec.Network = []string{"*"}
	s := open(t, spec)

	assert.Equal(t, "serviceendpoint", s.sh(t, "curl -s "+service+" "+endpoint))
	assert.Empty(t, s.sh(t, "curl -s "+other))
	assert.Contains(t, s.sh(t, "curl -s --noproxy '' "+other), "sandbox refused "+other)
	assert.Equal(t, []string{other}, s.Refused())
}

func TestProbedPortIsOpenOnlyIfTheHostListens(t *testing.T) {
	spec, _ := newSpec(t)
	server := httptest.NewServer(http.NotFoundHandler())
	spec.ProbedPort = server.Listener.Addr().(*net.TCPAddr).Port
	s := open(t, spec)
	script := "curl -s -o /dev/null " + server.URL + "; echo $?"
	assert.Equal(t, "0", s.sh(t, script))
	server.Close()
	assert.Equal(t, "7", s.sh(t, script), "curl's status when it cannot connect")
}

func TestOwnPorts(t *testing.T) {
	spec, _ := newSpec(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	testenv.WriteFile(t, filepath.Join(spec.Project, "page"), "inside")
	server := fmt.Sprintf("%s -test.run=TestServePage", os.Args[0])
	spec.Environ = append(spec.Environ, fmt.Sprint("SERVE_PORT=", port))

	// The host and two sandboxes listen on one port.
	open(t, spec).start(t, server)
	spec.OwnPorts = []int{port}
	open(t, spec).start(t, server)

	require.NoError(t, listener.Close())
	require.Eventually(t, func() bool {
		page, _ := exec.Command("curl", "-s", "--noproxy", "*", listener.Addr().String()+"/page").Output()
		return string(page) == "inside"
	}, time.Minute, 20*time.Millisecond)
}

// TestServePage is the server of TestOwnPorts.
func TestServePage(t *testing.T) {
	port := os.Getenv("SERVE_PORT")
	if port == "" {
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err == nil {
		fmt.Println("listening")
		err = http.Serve(listener, http.FileServer(http.Dir(".")))
	}
	t.Fatal(err)
}

func TestUsersProxy(t *testing.T) {
	spec, _ := newSpec(t)
	site, _ := serve(t, "tunnelled")
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			fmt.Fprint(w, "relayed ", r.URL)
		default:
			server, err := net.Dial("tcp", site)
			assert.NoError(t, err)
			client, _, err := http.NewResponseController(w).Hijack()
			assert.NoError(t, err)
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			join(context.Background(), client, client, server)
		}
	}))
	defer upstream.Close()
	spec.Environ = append(spec.Environ, "all_proxy=http://me:pw@"+upstream.Listener.Addr().String())
	spec.Network = []string{"*.allowed.test"}
	spec.Backend = &Needs{Quiet: []string{"telemetry.test"}}
	s := open(t, spec)

	assert.Equal(t, "relayed http://a.allowed.test/x?y", s.sh(t, "curl -s -H 'Host: unlisted.test' 'http://a.allowed.test/x?y'"))
	assert.Equal(t, "tunnelled", s.sh(t, "curl -s --proxytunnel http://a.allowed.test/"))
	assert.NotContains(t, s.sh(t, "env"), "me:pw")
	for _, address := range strings.Fields("http://unlisted.test https://unlisted.test https://unlisted.test:8443 http://telemetry.test") {
		assert.Contains(t, s.sh(t, "curl -fsS "+address), "403")
	}
	assert.Equal(t, []string{"unlisted.test", "unlisted.test:8443"}, s.Refused())

	proxyFor := upstreamProxy(append(spec.Environ, "NO_PROXY=.allowed.test"))
	direct, err := proxyFor(&url.URL{Scheme: "http", Host: "a.allowed.test"})
	assert.NoError(t, err)
	assert.Nil(t, direct)
}

// This calls the guard alone, and connects to nothing.
func TestWildcardLeadsToNoLocalAddress(t *testing.T) {
	for _, address := range []string{"127.0.0.1:80", "[::1]:80", "[::ffff:127.0.0.1]:80", "0.0.0.0:80", "169.254.1.1:80"} {
		assert.ErrorIs(t, refuseLocal("tcp", address, nil), errRefused, address)
	}
	assert.NoError(t, refuseLocal("tcp", "203.0.113.7:443", nil))
}

func TestRemedies(t *testing.T) {
	assert.ErrorContains(t, unsupported("darwin"), "needs Linux; run dzplan in a Linux virtual machine")
	assert.ErrorContains(t, unsupported("windows"), "WSL 2")
	for setting, want := range map[string]string{
		"/proc/sys/kernel/apparmor_restrict_unprivileged_userns=1": "AppArmor",
		"/proc/sys/kernel/unprivileged_userns_clone=0":             "unprivileged_userns_clone=1",
		"/proc/sys/user/max_user_namespaces=0":                     "max_user_namespaces=15000",
		"/proc/sys/user/max_user_namespaces=9":                     "in Docker",
	} {
		readFile := func(path string) ([]byte, error) { return []byte(strings.TrimPrefix(setting, path+"=")), nil }
		assert.Contains(t, remedy("bwrap: setting up uid map: Permission denied", readFile), want)
	}
}

// BenchmarkStart compares a confined command with bubblewrap alone.
func BenchmarkStart(b *testing.B) {
	spec, _ := newSpec(b)
	b.Run("bwrap", func(b *testing.B) {
		for b.Loop() {
			bare := exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "sh", "-c", ":")
			require.NoError(b, bare.Run())
		}
	})
	b.Run("dzplan", func(b *testing.B) {
		for b.Loop() {
			s, err := Open(spec)
			require.NoError(b, err)
			s.sh(b, ":")
			require.NoError(b, s.Close())
		}
	})
}
