package drivers

// With its sandbox on, Gemini CLI starts itself again in a container, or under
// Seatbelt. A container gets the workspace and settings.json, and not the rest of the call's home.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

// sandbox returns the program of the CLI's sandbox, "true" if the CLI picks one, or "" for none.
func (u geminiUser) sandbox() string {
	setting := u.effective.at("tools")["sandbox"]
	if object, ok := setting.(map[string]any); ok {
		setting = object["enabled"]
		if command, ok := object["command"].(string); ok && setting == true {
			setting = command
		}
	}
	if setting == nil {
		setting = false
	}
	value := cmp.Or(strings.ToLower(strings.TrimSpace(u.variable("GEMINI_SANDBOX"))), fmt.Sprint(setting))
	switch {
	case value == "0", value == "false", u.env.get("SANDBOX") != "": // SANDBOX says that it is already in one
		return ""
	case value == "1":
		return "true"
	}
	return value
}

// missingSandbox returns a fault if the sandbox's program is not installed.
func (u geminiUser) missingSandbox() *backend.Fault {
	programs := []string{u.sandbox()}
	switch u.sandbox() {
	case "":
		return nil
	case "true":
		programs = []string{"docker", "podman", "sandbox-exec"}
	}
	for _, program := range programs {
		if _, err := proc.LookPath(program, u.home, u.env); err == nil {
			return nil
		}
	}
	return faultf(backend.Rejected,
		"Gemini CLI's sandbox needs %s, which is not installed; install it, or unset GEMINI_SANDBOX and tools.sandbox",
		strings.Join(programs, " or "))
}

// sandboxMounts returns the variable that makes paths readable in the CLI's container.
func (u geminiUser) sandboxMounts(paths ...string) env {
	if u.sandbox() == "" {
		return nil
	}
	mounts := slices.DeleteFunc(append(paths, u.variable("SANDBOX_MOUNTS")), func(path string) bool { return path == "" })
	return env{"SANDBOX_MOUNTS=" + strings.Join(mounts, ",")}
}
