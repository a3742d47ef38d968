//go:build unix

package conformance

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	neturl "net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/test/testenv"
)

// startLlama serves the tiny model with llama.cpp, and returns the API's address.
func startLlama(t *testing.T) string {
	program := testenv.Tool(t, "llama-server")
	model := filepath.Join(t.TempDir(), "tiny.gguf")
	testenv.WriteFile(t, model, string(tinyModel()))
	address := testenv.FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	server := exec.CommandContext(t.Context(), program, "--model", model, "--alias", "tiny", "--host", host, "--port", port,
		"--api-key", dummyKey, "--chat-template", "chatml", "--parallel", "1", "--threads", "1", "--seed", "1", "--offline")
	server.Env = []string{"HOME=" + t.TempDir()}
	var log bytes.Buffer
	server.Stderr = &log
	require.NoError(t, server.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = server.Wait() // it is killed when the test ends
	}()
	t.Cleanup(func() {
		<-exited
		if t.Failed() {
			t.Log(log.String())
		}
	})
	for {
		if response, err := http.Get("http://" + address + "/health"); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return "http://" + address + "/v1"
			}
		}
		select {
		case <-exited:
			t.Fatal("llama-server exited")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func TestLlamaServer(t *testing.T) {
	t.Parallel()
	url := startLlama(t)
	call := func(change func(*backend.Request)) backend.Reply {
		req := backend.Request{Prompt: "Say hello.", Setup: backend.Setup{
			Backend: &ir.Backend{Name: "local", Protocol: "openai", URL: url, KeyEnv: "KEY"},
			Environ: []string{"KEY=" + dummyKey},
		}}
		change(&req)
		return drivers.Builtin()["openai"].Call(t.Context(), req)
	}

	t.Run("prose is streamed", func(t *testing.T) {
		var stream bytes.Buffer
		plain := call(func(req *backend.Request) { req.Log = &stream })
		require.Nil(t, plain.Fault)
		assert.Equal(t, "tiny", plain.Model)
		assert.Len(t, plain.Text, int(plain.Usage.Output)-1, "a byte for each token but the last")
		assert.Greater(t, strings.Count(stream.String(), "data: "), 3)

		withRole := call(func(req *backend.Request) { req.System = strings.Repeat("x", 500) })
		require.Nil(t, withRole.Fault)
		assert.Greater(t, withRole.Usage.Input, plain.Usage.Input+500)
	})

	t.Run("replies are typed", func(t *testing.T) {
		for _, output := range []*types.Type{kind.Verdict, types.Bool, types.List(types.String), types.Map(types.Bool)} {
			reply := call(func(req *backend.Request) { req.Output = output })
			require.Nil(t, reply.Fault, "%s", output)
			_, err := values.Decode(output, []byte(reply.Text))
			assert.NoError(t, err, "%s: %s", output, reply.Text)
		}
	})

	// dzplan writes no schema that the server refuses, so a proxy spoils one.
	t.Run("a refused schema", func(t *testing.T) {
		server, err := neturl.Parse(strings.TrimSuffix(url, "/v1"))
		require.NoError(t, err)
		proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(server)
			body, _ := io.ReadAll(r.In.Body)
			r.Out.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"boolean"`), []byte(`"unknown"`))))
		}})
		defer proxy.Close()
		reply := call(func(req *backend.Request) {
			req.Backend.URL = proxy.URL + "/v1"
			req.Output = types.Bool
		})
		assert.Nil(t, reply.Fault, "it asks again without the schema")
	})

	t.Run("errors", func(t *testing.T) {
		image := filepath.Join(t.TempDir(), "a.png")
		testenv.WriteFile(t, image, "\x89PNG\r\n\x1a\n")
		for _, c := range []struct {
			class  backend.Class
			detail string
			change func(*backend.Request)
		}{
			{backend.Login, "API Key", func(req *backend.Request) { req.Environ = []string{"KEY=wrong"} }},
			{backend.ContextFull, "context size", func(req *backend.Request) { req.Prompt = strings.Repeat("x", modelContext) }},
			{backend.BadOutput, "cut short", func(req *backend.Request) {
				req.Output = kind.Verdict
				req.Prompt = ""
				room := modelContext - call(func(empty *backend.Request) { *empty = *req }).Usage.Input
				req.Prompt = strings.Repeat("x", int(room)-10)
			}},
			{backend.Rejected, "image input is not supported", func(req *backend.Request) {
				req.Images = []backend.Image{{Path: image, MediaType: "image/png"}}
			}},
		} {
			reply := call(c.change)
			if assert.NotNil(t, reply.Fault, c.detail) {
				assert.Equal(t, c.class, reply.Fault.Class, reply.Fault.Detail)
				assert.Contains(t, reply.Fault.Detail, c.detail)
			}
		}
	})
}
