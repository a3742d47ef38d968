package perform

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/proc"
)

const (
	maxScript   = 256 << 10 // bytes searched of one script
	maxWithheld = 10
)

// programVariables lists the variables that a program reads without naming them in its
// errors. A final * matches any ending.
var programVariables = []struct{ programs, subcommands, variables string }{
	{"gh", "", "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GH_HOST GH_REPO GH_CONFIG_DIR"},
	{"glab", "", "GITLAB_TOKEN GITLAB_HOST"},
	{"git", "push pull fetch clone ls-remote", "SSH_AUTH_SOCK GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS"},
	{"ssh scp sftp rsync", "", "SSH_AUTH_SOCK"},
	{"aws cdk sam", "", "AWS_*"},
	{"gcloud gsutil", "", "CLOUDSDK_* GOOGLE_APPLICATION_CREDENTIALS"},
	{"az", "", "AZURE_*"},
	{"kubectl helm", "", "KUBECONFIG"},
	{"terraform tofu", "", "TF_*"},
	{"docker", "push pull login", "DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS_VERIFY"},
	{"npm pnpm yarn", "publish", "NPM_TOKEN NODE_AUTH_TOKEN"},
	{"cargo", "publish", "CARGO_REGISTRY_TOKEN"},
	{"twine", "", "TWINE_*"},
	{"uv", "publish", "UV_PUBLISH_*"},
	{"psql pg_dump pg_restore", "", "PGHOST PGPORT PGUSER PGPASSWORD PGDATABASE"},
	{"vault", "", "VAULT_ADDR VAULT_TOKEN"},
}

// notWorthPassing are variables that a shell sets itself, and words that are common in output.
var notWorthPassing = strings.Fields(`PWD OLDPWD SHLVL IFS PS1 PS2 TERM COLUMNS LINES HOSTNAME DEBUG DZPLAN_*`)

// withheldVariables returns the variables that a failed command probably needed: those
// set in environ but not in env, which its script or output names or its programs read.
func withheldVariables(environ, env, argv []string, dir, output string) []string {
	inScript := wordsOf(strings.Join(argv, " ") + " " + scriptsOf(argv, dir, env))
	inOutput := wordsOf(output)
	var known []string
	uses := func(words string) bool {
		return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return inScript[word] })
	}
	for _, p := range programVariables {
		if uses(p.programs) && (p.subcommands == "" || uses(p.subcommands)) {
			known = append(known, strings.Fields(p.variables)...)
		}
	}
	var names []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		given := slices.ContainsFunc(env, func(e string) bool { return strings.HasPrefix(e, name+"=") })
		if given || value == "" || len(name) < 3 || proc.MatchesName(entry, notWorthPassing) {
			continue
		}
		if inScript[name] || inOutput[name] || proc.MatchesName(entry, known) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), maxWithheld)]
}

// wordsOf returns the words of a text. One with hyphens counts whole, and by its parts
// that could name a variable, as in ${TOKEN-none}.
func wordsOf(text string) map[string]bool {
	separates := func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, separates) {
		words[word] = true
		for part := range strings.SplitSeq(word, "-") {
			if part == strings.ToUpper(part) {
				words[part] = true
			}
		}
	}
	return words
}

// scriptsOf returns the text of the files that a command names, also inside an argument of `sh -c`.
func scriptsOf(argv []string, dir string, env []string) string {
	const mostWords = 200
	var text strings.Builder
	files := slices.Concat(argv, strings.Fields(strings.Join(argv, " ")))
	files = files[:min(len(files), mostWords)]
	// An installed program may name variables that this use of it does not need.
	if program, err := proc.LookPath(argv[0], dir, env); err == nil && strings.HasPrefix(program, dir+"/") {
		files = append(files, program)
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		text.WriteString(readScript(file) + "\n")
	}
	return text.String()
}

// readScript returns the start of a text file, or "" for anything else.
func readScript(file string) string {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, maxScript)) // what was read is enough for a hint
	if slices.Contains(content, 0) {
		return ""
	}
	return string(content)
}
