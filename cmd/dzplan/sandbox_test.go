//go:build linux

package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func init() { scriptCommands["website"] = website }

func TestSandboxScripts(t *testing.T) {
	t.Parallel()
	testenv.Bubblewrap(t)
	runScripts(t, "testdata/sandbox", "bwrap", "curl")
}

// website serves a page on a loopback address, and puts its host in a variable and its port in another, SITE_PORT:
//
//	website SITE 127.0.0.2
func website(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: website VARIABLE ADDRESS")
	}
	listener, err := net.Listen("tcp", args[1]+":0")
	ts.Check(err)
	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "the page") })
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: page}}
	server.Start()
	ts.Defer(server.Close)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	ts.Setenv(args[0], listener.Addr().String())
	ts.Setenv(args[0]+"_PORT", port)
}

func checkPlan(command string) string {
	return "plan \"p\" {\n  sandbox {}\n}\ncheck \"c\" { command = " + command + " }\n" +
		"gate \"g\" {\n  require = check.c.ok\n  message = check.c.log\n}\n"
}

// The toolchains run as the machine has them installed, with its home directory.
func TestSandboxRunsTestSuites(t *testing.T) {
	t.Parallel()
	testenv.Bubblewrap(t)
	for program, c := range map[string]struct {
		command, passed string
		files           map[string]string
	}{
		"go": {`["go", "test", "-trimpath", "-vet=off", "./..."]`, "ok  \texample", map[string]string{
			"go.mod":    "module example\n",
			"a_test.go": "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir() }\n",
		}},
		"npm": {`["npm", "test"]`, "pass 1", map[string]string{
			"package.json": `{"scripts": {"test": "node --test"}}`,
			".npmrc":       "update-notifier=false\n",
			"a.test.js": `require("node:test")("loopback", async () => {
				const server = require("node:http").createServer((_, reply) => reply.end()).listen(3000);
				await fetch("http://localhost:3000/", {headers: {connection: "close"}});
				server.close();
			})`,
		}},
		"pytest": {`["pytest"]`, "1 passed", map[string]string{"test_a.py": "def test_a(tmp_path):\n    assert tmp_path.exists()\n"}},
		"cargo": {`["cargo", "test", "--lib"]`, "1 passed", map[string]string{
			"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"src/lib.rs": "#[test]\nfn works() { assert!(std::env::temp_dir().exists()); }\n",
		}},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, program)
			project := t.TempDir()
			c.files["p.plan.hcl"] = checkPlan(c.command) + `output "log" { value = check.c.log }`
			for name, text := range c.files {
				testenv.WriteFile(t, filepath.Join(project, name), text)
			}
			cmd := exec.Command("dzplan", "run", "p.plan.hcl")
			cmd.Dir = project
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
			assert.Contains(t, string(out), c.passed)
		})
	}
}

// The other tests show this unless they run as root.
func TestSandboxAsOrdinaryUser(t *testing.T) {
	t.Parallel()
	bwrap := testenv.Bubblewrap(t)
	if os.Geteuid() != 0 {
		t.Skip("not root")
	}
	const nobody = 65534
	home, err := os.MkdirTemp("", "dzplan-user-") // the parents of t.TempDir are root's alone
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(home)) })
	script := `["sh", "-c", "id -u > user && ! cat ~/key && curl -s http://unlisted.test/"]`
	testenv.WriteFile(t, filepath.Join(home, "app", "p.plan.hcl"), checkPlan(script))
	testenv.WriteFile(t, filepath.Join(home, "key"), "planted")
	install := exec.Command("sh", "-c", `cp "$(command -v dzplan)" . && chown -R 65534 .`)
	install.Dir = home
	require.NoError(t, install.Run())

	cmd := exec.Command(filepath.Join(home, "dzplan"), "run", "p.plan.hcl")
	cmd.Dir = filepath.Join(home, "app")
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin:" + filepath.Dir(bwrap)}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "the sandbox refused unlisted.test")
	user, err := os.ReadFile(filepath.Join(home, "app", "user"))
	require.NoError(t, err)
	assert.Equal(t, "65534\n", string(user))
}
