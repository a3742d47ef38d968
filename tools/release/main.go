// Release builds the archives of a release, and their checksums. Run it at the
// top of a checkout:
//
//	go run ./tools/release -version v1.2.3
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const allPlatforms = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

// A release says what to build, from which checkout, and where to write it.
type release struct {
	checkout, out string
	version       string
	platforms     []string // as OS/ARCH
	flags, env    []string // for go build
	log           io.Writer
}

func main() {
	r := release{checkout: ".", flags: []string{"-trimpath"}, env: []string{"CGO_ENABLED=0"}, log: os.Stdout}
	flag.StringVar(&r.version, "version", "", "the `version` to stamp (default: from git describe)")
	flag.StringVar(&r.out, "o", "dist", "the `directory` to write to")
	platforms := flag.String("platforms", allPlatforms, "a `list` of OS/ARCH, with commas between")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	r.platforms = strings.Split(*platforms, ",")
	if err := r.build(); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// build writes an archive for each platform, and checksums.txt once all are there.
func (r release) build() error {
	if err := r.prepare(); err != nil {
		return err
	}
	var sums strings.Builder
	for _, platform := range r.platforms {
		name, archive, err := r.archive(platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(r.out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Fprintln(r.log, filepath.Join(r.out, name))
	}
	return os.WriteFile(filepath.Join(r.out, "checksums.txt"), []byte(sums.String()), 0o644)
}

func (r *release) prepare() error {
	if _, err := os.Stat(filepath.Join(r.checkout, "cmd", "dzplan")); err != nil {
		return errors.New("run this at the top of the checkout")
	}
	for _, platform := range r.platforms {
		if !slices.Contains(strings.Split(allPlatforms, ","), platform) {
			return fmt.Errorf("there is no platform %q; choose among %s", platform, allPlatforms)
		}
	}
	if r.version == "" {
		described, err := r.output(nil, "git", "describe", "--tags", "--always", "--dirty")
		if err != nil {
			return fmt.Errorf("git describe failed, so pass -version: %w", err)
		}
		r.version = described
	}
	if !regexp.MustCompile(`^\w[\w.+-]*$`).MatchString(r.version) {
		return fmt.Errorf("version %q cannot be part of a file's name; write one such as v1.2.3", r.version)
	}
	return os.MkdirAll(r.out, 0o755)
}

// archive returns the name and content of one platform's archive.
func (r release) archive(platform string) (name string, content []byte, err error) {
	system, arch, _ := strings.Cut(platform, "/")
	binDir, err := os.MkdirTemp("", "dzplan-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(binDir)

	env := append([]string{"GOOS=" + system, "GOARCH=" + arch}, r.env...)
	stamp := "-ldflags=-s -w -X dzplan/cmd/internal/cli.version=" + r.version
	args := slices.Concat([]string{"build", "-buildvcs=false", stamp, "-o", binDir}, r.flags, []string{commands})
	if _, err := r.output(env, "go", args...); err != nil {
		return "", nil, err
	}
	programs, err := readFiles(binDir, 0o755, "*")
	if err != nil {
		return "", nil, err
	}
	manual, err := readFiles(r.checkout, 0o644, "LICENSE", "README.md", "CONTRIBUTING.md", "docs/*.md")
	if err != nil {
		return "", nil, err
	}
	licences, err := r.licences(env)
	if err != nil {
		return "", nil, err
	}

	directory := fmt.Sprintf("dzplan_%s_%s_%s", r.version, system, arch)
	files := slices.Concat(programs, manual, licences)
	if system == "windows" {
		content, err = packZip(directory, files)
		return directory + ".zip", content, err
	}
	content, err = packTar(directory, files)
	return directory + ".tar.gz", content, err
}

// commands matches every program that is shipped.
const commands = "./cmd/dzplan..."

// licences returns the licence files of the modules that are linked in. Most
// licences must be distributed with a binary.
func (r release) licences(env []string) ([]file, error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}"
	listed, err := r.output(env, "go", "list", "-buildvcs=false", "-deps", "-f", format, commands)
	if err != nil {
		return nil, err
	}
	// Gitleaks is not linked in, but internal/secrets has a copy of its rules.
	notice, err := os.ReadFile(filepath.Join(r.checkout, "internal", "secrets", "LICENSE.gitleaks"))
	if err != nil {
		return nil, err
	}
	all := []file{{"licenses/github.com/zricethezav/gitleaks/v8/LICENSE", 0o644, notice}}
	for _, module := range slices.Compact(slices.Sorted(strings.SplitSeq(listed, "\n"))) {
		path, dir, _ := strings.Cut(module, " ")
		files, err := readFiles(dir, 0o644, "[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*", "COPYING*", "NOTICE*")
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			f.name = "licenses/" + path + "/" + f.name
			all = append(all, f)
		}
	}
	return all, nil
}

// output runs a program in the checkout.
func (r release) output(env []string, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir = r.checkout
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, args[0], err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
