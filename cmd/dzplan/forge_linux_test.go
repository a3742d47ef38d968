package main

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func init() { scriptCommands["forge"] = startForge }

// TestForge runs the plans that use GitHub with the real gh, and without a network where Linux allows that.
func TestForge(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "gh")
	const offline = "DZPLAN_FORGE_OFFLINE"
	if os.Getenv(offline) != "" {
		require.NoError(t, testenv.RaiseLoopback())
	} else {
		var output strings.Builder
		err := testenv.RerunOffline(offline+"=1", &output, "-test.run=^TestForge$")
		if _, ran := errors.AsType[*exec.ExitError](err); ran || err == nil {
			require.NoError(t, err, "%s", &output)
			return
		}
		t.Log("running without a private network namespace:", err)
	}
	runScripts(t, "testdata/forge", "gh")
}

const forgeToken = "dummy-forge-token"

// A fakeForge is the part of GitHub's API that the plans use, for the repository o/r. It
// answers a GET from the file $WORK/api/PATH.json if there is one. A commit's one check
// passes unless its a.txt has the word LINT. What is posted is added to $WORK/posted.
//
// A file $WORK/fault makes the next POST go wrong: with "drop" it takes effect but fails,
// with "hang" it takes effect and gets no answer, and with "refuse" a line is refused.
type fakeForge struct {
	work string

	mu      sync.Mutex
	polls   map[string]int
	pulls   []posted
	reviews []posted
}

type posted struct {
	URL      string `json:"html_url"`
	Body     string `json:"body"`
	Head     string `json:"head,omitempty"`
	Comments []struct {
		Line int `json:"line"`
	} `json:"comments,omitempty"`
}

// startForge points gh at a fake API, and gives the current directory the bare remote $WORK/origin.git.
func startForge(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) > 0 {
		ts.Fatalf("usage: forge")
	}
	work := ts.Getenv("WORK")
	server := httptest.NewTLSServer((&fakeForge{work: work, polls: map[string]int{}}).handler())
	ts.Defer(server.Close)
	certificate := filepath.Join(work, "forge.pem")
	ts.Check(os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	host := server.Listener.Addr().String()
	for name, value := range map[string]string{
		"GH_HOST": host, "GH_REPO": host + "/o/r", "GH_ENTERPRISE_TOKEN": forgeToken, "SSL_CERT_FILE": certificate,
		"GH_TELEMETRY": "false", "GH_NO_UPDATE_NOTIFIER": "1",
		"HTTPS_PROXY": server.URL, // so that gh reaches no other host
	} {
		ts.Setenv(name, value)
	}
	ts.Check(ts.Exec("sh", "-c", `git clone -q --bare . "$WORK/origin.git" && git remote add origin "$WORK/origin.git"`))
}

func (f *fakeForge) handler() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, handle http.HandlerFunc) {
		method, path, _ := strings.Cut(pattern, " ")
		mux.HandleFunc(method+" /api/v3/repos/o/r"+path, handle)
	}
	route("GET ", func(w http.ResponseWriter, _ *http.Request) { sendJSON(w, map[string]string{"default_branch": "main"}) })
	route("GET /{path...}", f.serveFile)
	route("GET /commits/{commit}/check-runs", f.checkRuns)
	route("GET /commits/{commit}/status", func(w http.ResponseWriter, _ *http.Request) {
		sendJSON(w, json.RawMessage(`{"statuses": []}`))
	})
	route("GET /actions/jobs/1/logs", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "\x1b[31ma.txt:1: remove LINT\x1b[0m")
	})
	route("GET /pulls", func(w http.ResponseWriter, r *http.Request) {
		sendJSON(w, slices.DeleteFunc(f.list(&f.pulls), func(p posted) bool { return "o:"+p.Head != r.FormValue("head") }))
	})
	route("POST /pulls", func(w http.ResponseWriter, r *http.Request) { f.post(w, r, &f.pulls) })
	route("GET /pulls/8/reviews", func(w http.ResponseWriter, _ *http.Request) { sendJSON(w, f.list(&f.reviews)) })
	route("POST /pulls/8/reviews", func(w http.ResponseWriter, r *http.Request) { f.post(w, r, &f.reviews) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Header.Get("Authorization"), " "+forgeToken) {
			sendError(w, "Bad credentials", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func sendJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // the client may have been killed
}

func sendError(w http.ResponseWriter, problem string, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"message": %q, "errors": [%q]}`, http.StatusText(status), problem)
}

// serveFile links to PATH.2.json as the next page, if there is one.
func (f *fakeForge) serveFile(w http.ResponseWriter, r *http.Request) {
	name := filepath.Join(f.work, "api", r.PathValue("path"))
	if r.FormValue("page") == "2" {
		name += ".2"
	} else if _, err := os.Stat(name + ".2.json"); err == nil {
		w.Header().Set("Link", fmt.Sprintf(`<https://%s%s?page=2>; rel="next"`, r.Host, r.URL.Path))
	}
	w.Header().Set("Content-Type", "application/json")
	http.ServeFile(w, r, name+".json")
}

// checkRuns has no check at the first look, and one under way at the next two.
func (f *fakeForge) checkRuns(w http.ResponseWriter, r *http.Request) {
	commit := r.PathValue("commit")
	content, err := exec.Command("git", "--git-dir", filepath.Join(f.work, "origin.git"), "show", commit+":a.txt").Output()
	if err != nil {
		sendError(w, "No commit found", http.StatusUnprocessableEntity)
		return
	}
	f.mu.Lock()
	f.polls[commit]++
	polls := f.polls[commit]
	f.mu.Unlock()
	check := `{"id": 1, "name": "lint", "conclusion": %s}`
	switch {
	case polls == 1:
		check = ""
	case polls <= 3:
		check = fmt.Sprintf(check, "null")
	case strings.Contains(string(content), "LINT"):
		check = fmt.Sprintf(check, `"failure"`)
	default:
		check = fmt.Sprintf(check, `"success"`)
	}
	sendJSON(w, json.RawMessage(`{"check_runs": [`+check+`]}`))
}

func (f *fakeForge) list(items *[]posted) []posted {
	f.mu.Lock()
	defer f.mu.Unlock()
	return append([]posted{}, *items...)
}

func (f *fakeForge) post(w http.ResponseWriter, r *http.Request, items *[]posted) {
	var item posted
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &item) != nil {
		sendError(w, "Problems parsing JSON", http.StatusBadRequest)
		return
	}
	fault := f.takeFault()
	if fault == "refuse" && len(item.Comments) > 0 {
		sendError(w, "Line could not be resolved", http.StatusUnprocessableEntity)
		return
	}
	err = f.store(items, &item, body)
	switch {
	case err != nil, fault == "drop":
		sendError(w, "Bad gateway", http.StatusBadGateway)
	case fault == "hang":
		<-r.Context().Done()
	default:
		sendJSON(w, item)
	}
}

func (f *fakeForge) takeFault() string {
	name := filepath.Join(f.work, "fault")
	fault, err := os.ReadFile(name)
	if err != nil || os.Remove(name) != nil {
		return ""
	}
	return strings.TrimSpace(string(fault))
}

func (f *fakeForge) store(items *[]posted, item *posted, body []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	item.URL = fmt.Sprint("https://forge.example/", len(*items)+1)
	*items = append(*items, *item)
	log, err := os.OpenFile(filepath.Join(f.work, "posted"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(log, "%s\n", body)
	return errors.Join(err, log.Close())
}
