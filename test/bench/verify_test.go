//go:build linux || darwin

package bench

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// statementFormat takes a run's number, which also names its file, and that file's blob.
const statementFormat = `{"_type":"https://in-toto.io/Statement/v1","predicateType":"urn:dzplan:receipt:v1",` +
	`"predicate":{"run":"run-%[1]d","files":[{"path":"%[1]d.txt","content":"100644:%[2]x","authors":["alpha"],` +
	`"checks":["test"],"reviews":[{"stage":"qe","family":"beta","to":"100644:%[2]x"}]}]}}`

func BenchmarkVerify1000CommitsAgainst100(tb *testing.B) { compareVerify(tb) }

func BenchmarkVerify1000SignedCommitsAgainst100(tb *testing.B) {
	compareVerify(tb, "--signers", "signers")
}

// Each size has its own repository, since verify reads every note.
func compareVerify(tb *testing.B, flags ...string) {
	b := newBench(tb)
	b.environ = testenv.Sandbox(tb, testenv.Tools(tb, "ssh-keygen"))
	receipts := signedReceipts(b, 1000)
	verify := func(commits int) func() time.Duration {
		dir := attestedRepository(b, receipts[:commits])
		return b.command(b.dzplan, append([]string{"verify", fmt.Sprintf("main~%d..main", commits), "--project", dir}, flags...)...)
	}
	compare(tb, 5, verify(1000), verify(100)).target(13)
}

// signedReceipts returns a receipt for each of the files 0.txt, 1.txt and so on, and writes the file "signers".
func signedReceipts(b *bench, count int) []string {
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(b.dir, name))
		require.NoError(b, err)
		return string(content)
	}
	keygen := testenv.Tool(b, "ssh-keygen")
	b.exits(0, keygen, "-q", "-t", "ed25519", "-N", "", "-f", "key")
	b.write("signers", "ci@example.com "+read("key.pub"))

	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("statements/", i)
		text := fmt.Sprint(i)
		b.write(names[i], fmt.Sprintf(statementFormat, i, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(text), text))))
	}
	b.exits(0, keygen, append([]string{"-Y", "sign", "-n", "dzplan-receipt", "-f", "key"}, names...)...)

	receipts := make([]string, count)
	for i, name := range names {
		statement := read(name)
		signature, err := json.Marshal(read(name + ".sig"))
		require.NoError(b, err)
		receipts[i] = fmt.Sprintf(`{"statement":%s,"sha256":"%x","signature":%s}`, statement, sha256.Sum256([]byte(statement)), signature)
	}
	return receipts
}

// attestedRepository returns a repository that has an empty commit, and then one for each receipt.
func attestedRepository(b *bench, receipts []string) string {
	const header = "committer T <t@example.com> 0 +0000\ndata 0\n"
	var commits, notes strings.Builder
	commits.WriteString("commit refs/heads/main\n" + header)
	notes.WriteString("commit refs/notes/dzplan\n" + header)
	for i, receipt := range receipts {
		text := fmt.Sprint(i)
		fmt.Fprintf(&commits, "commit refs/heads/main\nmark :%d\n%s", i+1, header)
		fmt.Fprintf(&commits, "M 100644 inline %d.txt\ndata %d\n%s\n", i, len(text), text)
		fmt.Fprintf(&notes, "N inline :%d\ndata %d\n%s\n", i+1, len(receipt), receipt)
	}
	b.write("import", commits.String()+notes.String())
	dir := b.TempDir()
	b.exits(0, testenv.Tool(b, "sh"), "-c", `git init -q "$0" && git -C "$0" fast-import --quiet <import`, dir)
	return dir
}
