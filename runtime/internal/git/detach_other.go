//go:build !unix

package git

import "os/exec"

// Runs need Linux or macOS. This file lets the static commands build elsewhere.

func detach(*exec.Cmd) {}
