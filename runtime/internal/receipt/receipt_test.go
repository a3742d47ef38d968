package receipt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

var everything = []run.Requirement{run.RequireReview, run.RequireCheck, run.RequireApproval}

type repository struct {
	*testing.T
	*git.Repository
	environ []string
}

func newRepository(t *testing.T) repository {
	environ := testenv.Sandbox(t, testenv.Tools(t))
	r, err := git.FindRepository(testenv.Repo(t), environ)
	require.NoError(t, err)
	return repository{t, r, environ}
}

func (r repository) git(input string, args ...string) string {
	out, err := r.RunWithInput(r.Context(), input, args...)
	require.NoError(r, err)
	return out
}

// commitFixture commits the file that testdata/v1.note is about, and returns that note.
func (r repository) commitFixture() string {
	testenv.WriteFile(r, filepath.Join(r.Dir, "a.txt"), "1\n")
	r.git("", "add", "a.txt")
	r.git("", "commit", "-m", "Add a")
	note, err := os.ReadFile("testdata/v1.note")
	require.NoError(r, err)
	return string(note)
}

// setNotes replaces all notes. None is on a commit that exists.
func (r repository) setNotes(notes ...string) {
	var stream strings.Builder
	fmt.Fprintf(&stream, "commit %s\ncommitter T <t@example.com> 0 +0000\ndata 0\n", Ref)
	for i, note := range notes {
		fmt.Fprintf(&stream, "M 100644 inline %02x/%038x\ndata %d\n%s\n", i%256, i, len(note), note)
	}
	r.git(stream.String(), "fast-import", "--quiet", "--force")
}

func (r repository) verify(from, signers string) *run.Verification {
	result, err := Verify(r.Context(), r.Repository, r.environ, run.Verify{Range: from + "..HEAD", Require: everything, Signers: signers})
	require.NoError(r, err)
	return result
}

func encode(t *testing.T, a effect.Attestation, signature string) string {
	e, err := newEnvelope("", a)
	require.NoError(t, err)
	e.Signature = signature
	line, err := json.Marshal(e)
	require.NoError(t, err)
	return string(line)
}

func TestTheFirstFormatVerifies(t *testing.T) {
	testenv.Tool(t, "ssh-keygen")
	r := newRepository(t)
	note := r.commitFixture()
	for _, variant := range []string{note, "\uFEFF" + strings.ReplaceAll(note, "\n", "\r\n")} {
		r.setNotes(variant)
		result := r.verify("HEAD~", "testdata/v1.signers")
		assert.Equal(t, []run.VerifiedFile{{Path: "a.txt", Runs: []string{"first"}, Signers: []string{"ci@example.com"}}}, result.Files)
	}
}

func TestAForgeryWithAGoodChecksumFailsOnlyItsSignature(t *testing.T) {
	testenv.Tool(t, "ssh-keygen")
	r := newRepository(t)
	genuine, err := parse([]byte(r.commitFixture()))
	require.NoError(t, err)
	genuine.Run = "forged"
	for signature, reason := range map[string]string{genuine.Signature: "bad-signature", "junk": "unknown-signer", "": "unsigned"} {
		r.setNotes(encode(t, genuine.Attestation, signature))
		problems := r.verify("HEAD~", "testdata/v1.signers").Files[0].Problems
		require.Len(t, problems, 1)
		assert.Equal(t, reason, problems[0].Reason)
		assert.Empty(t, r.verify("HEAD~", "").Files[0].Problems)
	}
}

func TestHostileNotesAreSkippedAndHideNoOther(t *testing.T) {
	r := newRepository(t)
	note := r.commitFixture()
	hostile := []string{
		"\x00\xff\x1b]0;title\a",
		strings.Repeat("[", 1<<20),
		strings.Repeat(" ", maxNoteSize) + note,
		strings.Replace(note, "receipt:v1", "receipt:v2", 1),
		strings.Replace(note, `"files":[`, `"files":[{"path":"\"unclosed"},`, 1),
		`{"statement":null}`,
	}
	r.setNotes(hostile...)
	result := r.verify("HEAD~", "")
	assert.Equal(t, "no-receipt", result.Files[0].Problems[0].Reason)
	require.Len(t, result.Warnings, len(hostile))
	assert.Contains(t, result.Warnings[2], "over the limit of 8 MiB")
	assert.Contains(t, result.Warnings[3], "use a newer one")

	for i := range 50 {
		hostile = append(hostile, fmt.Sprint("junk ", i))
	}
	r.setNotes(append(hostile, "junk\n\n"+note)...)
	result = r.verify("HEAD~", "")
	assert.Empty(t, result.Files[0].Problems)
	assert.Len(t, result.Warnings, maxWarnings+1)
}

func TestAllNotesTogetherMayHave1GiB(t *testing.T) {
	full := slices.Repeat([]note{{size: maxNoteSize}}, 128)
	require.NoError(t, checkTotalSize(append(full, note{size: maxNoteSize + 1})))
	assert.ErrorContains(t, checkTotalSize(append(full, note{size: 1})), "over the limit of 1024 MiB")
}

func TestASignatureMayHave16KiB(t *testing.T) {
	r := newRepository(t)
	r.commitFixture()
	for size, warnings := range map[int]int{16 << 10: 0, 16<<10 + 1: 1} {
		r.setNotes(encode(t, effect.Attestation{Run: "r"}, strings.Repeat("x", size)))
		assert.Len(t, r.verify("HEAD~", "").Warnings, warnings)
	}
}

func TestAListOfSignersMayHave8MiB(t *testing.T) {
	file := filepath.Join(t.TempDir(), "signers")
	testenv.WriteFile(t, file, strings.Repeat("#", 8<<20))
	_, err := readSigners(file)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(file, 8<<20+1))
	_, err = readSigners(file)
	assert.ErrorContains(t, err, "over the limit of 8 MiB")
}

func TestATreeThatExpandsWithoutEndIsRefused(t *testing.T) {
	r := newRepository(t)
	tree := r.git("", "mktree")
	for range 30 {
		tree = r.git(fmt.Sprintf("040000 tree %[1]s\t%[2]sa\n040000 tree %[1]s\t%[2]sb\n", tree, strings.Repeat("0", 100)), "mktree")
	}
	r.git("", "update-ref", Ref, r.git("", "commit-tree", "-m", "Notes", tree))
	_, err := Verify(t.Context(), r.Repository, r.environ, run.Verify{Range: "HEAD..HEAD", Require: everything})
	assert.ErrorContains(t, err, "too many entries")
}

func TestASubmoduleCannotHideItsChange(t *testing.T) {
	r := newRepository(t)
	testenv.WriteFile(t, filepath.Join(r.Dir, ".gitmodules"), "[submodule \"lib\"]\npath = lib\nurl = ./lib\nignore = all\n")
	r.git("", "add", ".gitmodules")
	for _, digit := range []string{"1", "2"} {
		r.git("", "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat(digit, 40)+",lib")
		r.git("", "commit", "--allow-empty", "-m", "Move lib")
	}
	files := r.verify("HEAD~", "").Files
	require.Len(t, files, 1)
	assert.Equal(t, "no-receipt", files[0].Problems[0].Reason)
}

func TestAThousandCommitsTakeNoMoreProcessesThanOne(t *testing.T) {
	r := newRepository(t)
	var commits strings.Builder
	var notes []string
	var before effect.Content
	from := "from refs/heads/main^0\n"
	for i := range 1000 {
		text := fmt.Sprintln(i)
		id, err := git.HashBlob(strings.NewReader(text), int64(len(text)))
		require.NoError(t, err)
		content := effect.Content("100644:" + id)
		fmt.Fprintf(&commits, "commit refs/heads/main\ncommitter T <t@example.com> %d +0000\ndata 0\n%s", i, from)
		fmt.Fprintf(&commits, "M 100644 inline \"\\377.txt\"\ndata %d\n%s\n", len(text), text)
		notes = append(notes, encode(t, effect.Attestation{Run: fmt.Sprint("run-", i), Files: []effect.AttestedFile{{
			Path: "\xff.txt", Before: before, Content: content, Checks: []string{"test"}, Approvals: []effect.Approval{{Stage: "approve"}},
			Reviews: []effect.ReviewedDiff{{Stage: "qe", Family: "beta", From: before, To: content}},
		}}}, ""))
		before = content
		from = ""
	}
	r.git(commits.String(), "fast-import", "--quiet")

	realGit, err := exec.LookPath("git")
	require.NoError(t, err)
	log := filepath.Join(t.TempDir(), "log")
	wrapper := filepath.Join(t.TempDir(), "git")
	testenv.WriteFile(t, wrapper, fmt.Sprintf("#!/bin/sh\necho >>'%s'\nexec '%s' \"$@\"\n", log, realGit))
	t.Setenv("PATH", filepath.Dir(wrapper))
	processes := func(from string) int {
		require.NoError(t, os.WriteFile(log, nil, 0o600))
		assert.Equal(t, []run.VerifiedFile{{Path: `"\xff.txt"`, Runs: []string{"run-999"}}}, r.verify(from, "").Files)
		lines, err := os.ReadFile(log)
		require.NoError(t, err)
		return len(lines)
	}
	r.setNotes(notes[999])
	forOne := processes("HEAD~")
	require.NotZero(t, forOne)
	r.setNotes(notes...)
	assert.Equal(t, forOne, processes("HEAD~1000"))

	notes[500] = ""
	r.setNotes(notes...)
	assert.Equal(t, "no-review", r.verify("HEAD~1000", "").Files[0].Problems[0].Reason)
}

func FuzzNote(f *testing.F) {
	note, err := os.ReadFile("testdata/v1.note")
	require.NoError(f, err)
	f.Add(note)
	f.Add(bytes.Replace(note, []byte(`"checks"`), []byte(`"waived"`), 1))
	f.Add([]byte(`{"statement":{"_type":"` + statementType + `","predicateType":"` + predicateType + `",` +
		`"predicate":{"run":"r","files":[{"path":"a","reviews":[{"whole":true,"from":"x"},{"to":"x"}]}]}}}`))
	f.Fuzz(func(t *testing.T, note []byte) {
		// The only error is that a line is no receipt, which is what most inputs are.
		_ = parseNote(note, func(r *receipt) {
			r.SHA256 = checksum(r.Statement) // as a forger would
			for _, file := range r.Files {
				v := &verifier{require: everything, trusts: map[*receipt]trust{}}
				p := &changedPath{name: file.Path, base: file.Before, tip: file.Content, claims: []claim{{file, r}}}
				if len(v.verify(p).Problems) == 0 {
					assert.NotEmpty(t, file.Checks)
					assert.NotEmpty(t, file.Approvals)
					assert.False(t, r.Scripted)
				}
			}
		})
	})
}
