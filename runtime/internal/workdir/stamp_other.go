//go:build !unix

package workdir

import "errors"

// Lstat fails, since runs need Linux or macOS. It lets the static commands build elsewhere.
func Lstat(string) (Stamp, error) { return Stamp{}, errors.ErrUnsupported }

func lstatIn([]Stamp, string, []string) {}
