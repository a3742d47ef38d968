package fsutil

import "path/filepath"

// StateDirs lists dzplan's directories for a user's state, best first, given XDG_STATE_HOME and HOME.
func StateDirs(stateHome, home string) (dirs []string) {
	if filepath.IsAbs(stateHome) {
		dirs = append(dirs, filepath.Join(stateHome, "dzplan"))
	}
	if filepath.IsAbs(home) && Exists(home) {
		dirs = append(dirs, filepath.Join(home, ".local", "state", "dzplan"))
	}
	return dirs
}
