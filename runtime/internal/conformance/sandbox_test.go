//go:build linux

package conformance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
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
// the refresh, which Codex's own sandbox would not let it do. Codex has a test of its own.
var loginFiles = map[string]string{
	"claude": ".claude/.credentials.json", "gemini": ".gemini/oauth_creds.json",
	"opencode": ".local/share/opencode/auth.json", "qwen": ".qwen/oauth_creds.json", "pi": ".pi/agent/auth.json",
}

const confinedPlan = `
plan "confined" {
  sandbox {}
}
backend %q {
  # These only save CPU time in so short a call.
  env = {
    GEMINI_CLI_NO_RELAUNCH = "true"
    QWEN_CODE_NO_RELAUNCH  = "true"
    NODE_OPTIONS           = "--max-semi-space-size=128"
  }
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

func TestKilledConfinedCallContinues(t *testing.T) {
	bwrap := testenv.Bubblewrap(t)
	forQuickCLIs(t, func(t *testing.T, cli string) {
		m := newMachine(t)
		m.addTool(bwrap)
		testKilledCall(m, cli, "--sandbox")
	}, "gemini", "copilot", "qwen", "pi")
}

// Codex finds its ChatGPT login expired, and refreshes it itself.
func TestConfinedCodexKeepsItsRefreshedLogin(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.addTool(testenv.Bubblewrap(t))
	m.installDzplan()
	token := func(expires time.Duration) string {
		claims := fmt.Sprintf(`{"exp": %d, "https://api.openai.com/auth": {"chatgpt_account_id": "a", "chatgpt_plan_type": "plus"}}`,
			time.Now().Add(expires).Unix())
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".dummy"
	}
	expired := token(-time.Hour)
	fresh := token(24 * time.Hour)
	logins := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"id_token": %q, "access_token": %[1]q, "refresh_token": "second"}`, fresh)
	}))
	t.Cleanup(logins.Close)
	api := fakeapi.Start(t, done)
	m.writeHome(".codex/config.toml", fmt.Sprintf("openai_base_url = %q\n%s", api.URL+"/v1", m.codexConfig(api)))
	m.writeHome(".codex/auth.json", fmt.Sprintf(`{"auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00Z",
		"tokens": {"id_token": %q, "access_token": %[1]q, "refresh_token": "first", "account_id": "a"}}`, expired))
	m.write("p.plan.hcl", fmt.Sprintf(`
plan "login" {
  sandbox { network = [%q] }
}
backend "codex" {
  env = { CODEX_REFRESH_TOKEN_URL_OVERRIDE = %q }
}
agent "ask" {
  model  = "codex:%s"
  prompt = "Hello."
}`, logins.Listener.Addr(), logins.URL, setups["codex"].model))

	m.shell("dzplan run p.plan.hcl --json", 0)
	assert.Equal(t, "Bearer "+fresh, api.Requests()[0].Header.Get("Authorization"))
	saved, err := os.ReadFile(filepath.Join(m.home, ".codex", "auth.json"))
	require.NoError(t, err)
	assert.Contains(t, string(saved), `"second"`)
}

// Each CLI works in a confined workspace, and reaches its API through dzplan's proxy and then the user's.
func TestInSandbox(t *testing.T) {
	t.Parallel()
	bwrap := testenv.Bubblewrap(t)
	dzplan := testenv.Build(t, "dzplan/cmd/dzplan")
	for _, cli := range vendors.AllBackends() {
		t.Run(cli.Name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.addTool(bwrap)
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
	// The sandbox treats every CLI's MCP servers alike.
	usesMCP := vendors.Supports(cli.Protocol, vendors.MCP) && (cli.Name == "claude" || os.Getenv(allCLIsVariable) != "")
	if usesMCP {
		features += `mcp = ["mine"]` + "\n"
	}
	model := setups[cli.Name].model
	// It keeps a session in its configuration directory, of which the sandbox has a copy.
	// So do Claude Code and Codex, whose sessions TestKilledConfinedCallContinues continues.
	if cli.Name == "copilot" {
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
	if usesMCP {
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
