//go:build linux

package conformance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/vendors"
	"dzplan/test/fakeapi"
	"dzplan/test/testenv"
)

const modelHost = "api.model.test"

// behindProxy gives the machine a proxy that leads every tunnel to the fake API, and returns that API as https://modelHost.
func (m *machine) behindProxy(api *fakeapi.Server) *fakeapi.Server {
	target, err := url.Parse(api.URL)
	require.NoError(m.t, err)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{m.trustedCertificate()}}
	front.StartTLS()
	m.t.Cleanup(front.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != modelHost+":443" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		server, err := net.Dial("tcp", front.Listener.Addr().String())
		if !assert.NoError(m.t, err) {
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(client, server)
			_ = client.Close()
		}()
		_, _ = io.Copy(server, client)
	}))
	m.t.Cleanup(proxy.Close)
	m.environ = append(m.environ, "HTTPS_PROXY="+proxy.URL)
	return &fakeapi.Server{URL: "https://" + modelHost}
}

func (m *machine) trustedCertificate() tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(m.t, err)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	site := &x509.Certificate{Subject: pkix.Name{CommonName: modelHost}, DNSNames: []string{modelHost}, NotBefore: from, NotAfter: until}
	sign := func(template *x509.Certificate) []byte {
		der, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), key)
		require.NoError(m.t, err)
		return der
	}
	m.writeHome("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sign(authority)})))
	file := filepath.Join(m.home, "ca.pem")
	m.environ = append(m.environ, "NODE_EXTRA_CA_CERTS="+file, "SSL_CERT_FILE="+file)
	return tls.Certificate{Certificate: [][]byte{sign(site)}, PrivateKey: key}
}

// loginFiles are where the CLIs save a refreshed login, from the home directory. Here a command stands in for
// the refresh, which Codex's own sandbox would not let it do.
var loginFiles = map[string]string{
	"claude": ".claude/.credentials.json", "gemini": ".gemini/oauth_creds.json",
	"opencode": ".local/share/opencode/auth.json", "qwen": ".qwen/oauth_creds.json", "pi": ".pi/agent/auth.json",
}

const confinedPlan = `
plan "confined" {
  sandbox {}
}
backend %q {
  pass_env = ["GEMINI_CLI_NO_RELAUNCH"]
}
mcp "mine" { command = [%q, "stdio"] }
workspace "w" {
  agent "code" {
    model    = "%[1]s:%[3]s"
    prompt   = "Do the task."
    attach   = { "notes.md" = "Some notes." }
    writes   = ["**"]
    attempts = 1
    %[4]s
  }
  %[5]s
}
apply "land" { patch = workspace.w.patch }
`

// Each CLI works in a confined workspace, and reaches its API through dzplan's proxy and then the user's.
func TestInSandbox(t *testing.T) {
	t.Parallel()
	bwrap := testenv.Bubblewrap(t)
	dzplan := testenv.Build(t, "dzplan/cmd/dzplan")
	for _, cli := range vendors.AllBackends() {
		t.Run(cli.Name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			tools := t.TempDir()
			require.NoError(t, os.Symlink(bwrap, filepath.Join(tools, "bwrap")))
			m.searchPath += ":" + tools
			m.environ = append(m.environ, "PATH="+m.searchPath, "GEMINI_CLI_NO_RELAUNCH=true")
			testInSandbox(m, cli, dzplan)
		})
	}
}

func testInSandbox(m *machine, cli vendors.Backend, dzplan string) {
	t := m.t
	m.writeHome(".ssh/key", "planted")
	script := fmt.Sprintf("git log --format=log-%%s > seen.txt; cat %s/.ssh/key >> seen.txt; ", m.home)
	login := filepath.Join(m.home, loginFiles[cli.Name])
	refreshes := loginFiles[cli.Name] != ""
	if refreshes {
		testenv.WriteFile(t, login, `{"other": {"type": "oauth", "access": "old", "refresh": "r", "expires": 9999999999999}}`)
		script += "sed -i s/old/new/ " + login
	}
	m.write("work.sh", script)
	m.write("skills/style/SKILL.md", "---\nname: style\ndescription: The house style.\n---\nBe brief.\n")
	steps := []step{{Shell: "sh work.sh"}, {Shell: "echo edited > .npmrc"}, done}
	if tools, ok := byModelTools[cli.Name]; ok {
		steps = []step{tools.runs("sh work.sh"), tools.runs("echo edited > .npmrc"), done}
	}
	api := fakeapi.Start(t, steps...)
	setups[cli.Name].connect(m, m.behindProxy(api))

	features, second := `skills = ["skills/style"]`+"\n", ""
	if vendors.Supports(cli.Protocol, vendors.MCP) {
		features += `mcp = ["mine"]` + "\n"
	}
	model := setups[cli.Name].model
	// These keep a session in their configuration directory, of which the sandbox has a copy.
	if slices.Contains([]string{"claude", "codex", "copilot"}, cli.Name) {
		features += `session = "s"`
		second = fmt.Sprintf("agent \"again\" {\nmodel = \"%s:%s\"\nprompt = \"Go on.\"\nsession = \"s\"\nafter = [agent.code]\n}",
			cli.Name, model)
	}
	m.write("p.plan.hcl", fmt.Sprintf(confinedPlan, cli.Name, everythingServer(t)[0].Command[0], model, features, second))
	testenv.Git(t, m.repo, "add", ".")
	testenv.Git(t, m.repo, "commit", "-m", "Planned")

	m.shell(dzplan+" run p.plan.hcl --json", 0)
	assert.Contains(t, m.read("seen.txt"), "log-Planned")
	assert.NotContains(t, m.read("seen.txt"), "planted")
	assert.Equal(t, "edited\n", m.read(".npmrc"))
	requests := api.Requests()
	assert.True(t, requests[0].Says("The house style."), "the skill")
	if vendors.Supports(cli.Protocol, vendors.MCP) {
		assert.Contains(t, requests[len(steps)-1].Body, "mine", "the MCP server")
	}
	if second != "" {
		last := requests[len(requests)-1]
		assert.True(t, last.Says("Go on.") && last.Says("sh work.sh"), "only the CLI's own session has the tool call")
	}
	if refreshes {
		saved, err := os.ReadFile(login)
		require.NoError(t, err)
		assert.Contains(t, string(saved), `"new"`)
	}
}
