package journal

// Values such as a command's stdout_file are paths in the run's directory. The
// journal stores that directory as a placeholder, and a reader puts in the place
// where the run is now. So a run can be moved, copied or exported.

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/history"
)

// dirPlaceholder is "$RUN/" in JSON. Go never escapes a slash, so no value is stored like this by chance.
const dirPlaceholder = `$RUN\/`

// encodeDir returns how a path in dir starts inside a JSON string.
func encodeDir(dir string) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(dir + "/") // a string always encodes
	return buf.Bytes()[1 : buf.Len()-len("\"\n")]
}

// FormerDirs returns the other directories that the run was in, if the first release stored any.
func (r *Reader) FormerDirs() []string { return r.formerDirs }

// unmarshal decodes an entry, with the run's present directory in its paths.
func (r *Reader) unmarshal(line []byte, e *entry) error {
	here := encodeDir(r.dir)
	relocated := line
	for _, dir := range r.formerDirs {
		relocated = bytes.ReplaceAll(relocated, encodeDir(dir), []byte(dirPlaceholder))
	}
	if bytes.Contains(relocated, []byte(dirPlaceholder)) {
		relocated = bytes.ReplaceAll(relocated, []byte(dirPlaceholder), here)
	}
	*e = entry{}
	if err := json.Unmarshal(relocated, e); err != nil || e.Record == nil {
		return err
	}
	if dir := r.newFormerDir(e.Record); dir != "" {
		r.formerDirs = append(r.formerDirs, dir)
		return r.unmarshal(line, e)
	}
	return nil
}

// newFormerDir returns a directory of the run that a record is the first to name, or "".
func (r *Reader) newFormerDir(record *history.Record) string {
	suffix := "/.dzplan/runs/" + filepath.Base(r.dir)
	for _, f := range record.Facts {
		var path string
		switch {
		case f.Ended == nil:
		case f.Ended.Exit != nil:
			path = f.Ended.Exit.StdoutFile
		case f.Ended.Patch != nil:
			path = f.Ended.Patch.Path
		}
		i := strings.LastIndex(path, suffix+"/")
		if i < 0 || strings.HasPrefix(path, r.dir+"/") {
			continue
		}
		if dir := path[:i] + suffix; !slices.Contains(r.formerDirs, dir) {
			return dir
		}
	}
	return ""
}
