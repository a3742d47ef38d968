package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// guardedServer speaks just enough gRPC to say that it has no such workflow, and
// only to a client with a certificate and the API key. It returns the files of
// its own certificate and key, which will do for a client too.
func guardedServer(t *testing.T, apiKey string) (address, cert, key string) {
	const notFound, unimplemented, unauthenticated = 5, 12, 16
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := notFound
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			status = unauthenticated
		} else if strings.HasSuffix(r.URL.Path, "/GetSystemInfo") {
			status = unimplemented
		}
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", fmt.Sprint(status))
		w.Header().Set(http.TrailerPrefix+"Grpc-Message", "unknown method, workflow or key")
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	cert, key = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	testenv.WriteFile(t, cert, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	testenv.WriteFile(t, key, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return server.Listener.Addr().String(), cert, key
}

func TestTLSAndAPIKeys(t *testing.T) {
	t.Parallel()
	address, cert, key := guardedServer(t, "sesame")
	profile := filepath.Join(t.TempDir(), "temporal.toml")
	testenv.WriteFile(t, profile, fmt.Sprintf("[profile.default]\napi_key = 'sesame'\n[profile.default.tls]\n"+
		"server_ca_cert_path = %q\nclient_cert_path = %[1]q\nclient_key_path = %q\n", cert, key))
	settings := []string{
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + cert, "TEMPORAL_TLS_CLIENT_CERT_PATH=" + cert, "TEMPORAL_TLS_CLIENT_KEY_PATH=" + key, "TEMPORAL_API_KEY=sesame",
	}
	m := newTeam(t, nil, "cancel")
	for name, c := range map[string]struct {
		env  []string
		code int
		said string
	}{
		"variables":      {settings, 2, "there is no run nobody"},
		"a profile":      {[]string{"TEMPORAL_CONFIG_FILE=" + profile}, 2, "there is no run nobody"},
		"a wrong key":    {append(settings[:3:3], "TEMPORAL_API_KEY=barley"), 1, "refused these credentials (see TEMPORAL_API_KEY"},
		"an unknown CA":  {settings[1:], 1, "failed to verify certificate"},
		"a missing file": {[]string{"TEMPORAL_TLS_SERVER_CA_CERT_PATH=absent.pem"}, 2, "absent.pem"},
	} {
		p := m.spawn(m.clone, c.env, m.program, "show", "nobody", "--address", address)
		p.exits(c.code)
		assert.Contains(t, read(p.stderr), c.said, name)
		assert.NotRegexp(t, "sesame|barley", read(p.stderr), name)
	}
}
