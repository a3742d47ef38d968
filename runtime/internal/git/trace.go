package git

// Git appends a JSON line for each event of each process to the file in GIT_TRACE2_EVENT. A process's id
// starts with its parent's. A push has updated a ref if it ran pack-objects and then exited with 0: one that
// is a dry run, or has nothing to do, packs nothing.

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"dzplan/internal/lazyregexp"
)

// DefaultRemote is the destination of a traced push that names none.
const DefaultRemote = "the default remote"

// maxTraceLine bounds an event, which holds a whole command line.
const maxTraceLine = 4 << 20

// TraceEnv returns the variables that make every git process append its events to a file, whose path must be absolute.
func TraceEnv(file string) []string {
	return []string{"GIT_TRACE2_EVENT=" + file, "GIT_TRACE2_EVENT_BRIEF=1", "GIT_TRACE2_EVENT_NESTING=1"}
}

type traceEvent struct {
	Event    string   `json:"event"`
	Process  string   `json:"sid"`
	Argv     []string `json:"argv"`
	Worktree string   `json:"worktree"`
	Name     string   `json:"name"`
	Code     int      `json:"code"`
}

// A tracedPush is a running process that has "push" among its arguments.
type tracedPush struct {
	destination, worktree string
	isPush, packed        bool
}

// TracedPushes returns the remotes and URLs to which a trace shows a push from a selected worktree.
// It skips the lines that it cannot read, since a kill may have cut one off.
func TracedPushes(trace io.Reader, selects func(worktree string) bool) (destinations []string) {
	running := map[string]*tracedPush{}
	lines := bufio.NewScanner(trace)
	lines.Buffer(nil, maxTraceLine)
	for lines.Scan() {
		var e traceEvent
		if len(running) == 0 && !bytes.Contains(lines.Bytes(), []byte(`"push"`)) || json.Unmarshal(lines.Bytes(), &e) != nil {
			continue
		}
		p := running[e.Process]
		switch {
		case e.Event == "start" && slices.Contains(e.Argv, "push"):
			running[e.Process] = &tracedPush{destination: pushDestination(e.Argv)}
		case e.Event == "cmd_name" && e.Name == "pack-objects":
			for id, ancestor := range running {
				ancestor.packed = ancestor.packed || strings.HasPrefix(e.Process, id+"/")
			}
		case p == nil:
		case e.Event == "def_repo" && p.worktree == "": // later ones are submodules
			p.worktree = e.Worktree
		case e.Event == "cmd_name":
			p.isPush = e.Name == "push"
		case e.Event == "exit":
			delete(running, e.Process)
			if p.isPush && p.packed && e.Code == 0 && p.destination != "." && selects(p.worktree) {
				destinations = append(destinations, p.destination)
			}
		}
	}
	return destinations
}

// urlCredentials matches the parts of a URL that may hold a token.
var urlCredentials = lazyregexp.New(`(://)[^/]*@|\?.*`)

// pushDestination returns the repository that the command line of a push names.
func pushDestination(argv []string) string {
	args := argv[slices.Index(argv, "push")+1:]
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains([]string{"-o", "--push-option", "--receive-pack", "--exec", "--recurse-submodules"}, arg):
			i++ // its value
		case !strings.HasPrefix(arg, "-"):
			return urlCredentials().ReplaceAllString(arg, "$1")
		}
	}
	return DefaultRemote
}
