package receipt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/lazyregexp"
	"dzplan/internal/userfile"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/run"
)

// namespace keeps a signature that a key made for another purpose, such as a commit's, from counting.
const namespace = "dzplan-receipt"

const maxSignersSize = 8 << 20

// A Signer signs statements. One with no key leaves them unsigned.
type Signer struct {
	key     string
	environ []string
}

// NewSigner returns the signer for a key file or, if that is "", for the one that the environment names.
func NewSigner(key string, environ []string) Signer {
	return Signer{key: cmp.Or(key, proc.Getenv(environ, "DZPLAN_SIGNING_KEY")), environ: environ}
}

// Unattended returns a signer that fails where ssh-keygen would ask for a passphrase.
func (s Signer) Unattended() Signer {
	s.environ = slices.Concat(s.environ, []string{"SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS=false"})
	return s
}

func (s Signer) sign(ctx context.Context, data []byte) (string, error) {
	if s.key == "" {
		return "", nil
	}
	signature, err := sshKeygen(ctx, s.environ, data, "sign", "-n", namespace, "-f", s.key)
	if err != nil {
		if key, _ := userfile.Read(s.key); bytes.Contains(key, []byte("\r\n")) {
			return "", fmt.Errorf("cannot sign with %s: ssh-keygen cannot read a key with Windows line ends; save it with LF", s.key)
		}
		return "", fmt.Errorf("cannot sign with %s; name a private key, or the public key of one in ssh-agent: %w", s.key, err)
	}
	return signature, nil
}

// A rejection is the error of an ssh-keygen that ran, and said no.
type rejection string

func (r rejection) Error() string { return "ssh-keygen: " + string(r) }

func sshKeygen(ctx context.Context, environ []string, input []byte, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "ssh-keygen", append([]string{"-Y"}, args...)...)
	cmd.Env = environ
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("signatures need ssh-keygen; install OpenSSH: %w", err)
	case exited:
		return "", rejection(strings.Join(strings.Fields(stderr.String()), " "))
	}
	return string(out), err
}

// signers checks signatures against a list of allowed signers.
type signers struct {
	dir     string // for the files that ssh-keygen reads
	environ []string
	last    string // the principal of the last good signature, which the next one probably has too

	warnings []string // about the list
}

// openSigners copies the list, since it may be a pipe. The caller closes the result.
func openSigners(file string, environ []string) (*signers, error) {
	list, err := readSigners(file)
	if err != nil {
		return nil, run.Failf(run.BadUsage, "cannot read the allowed signers: %v", err)
	}
	dir, err := os.MkdirTemp("", "dzplan-signers-")
	if err != nil {
		return nil, err
	}
	s := &signers{dir: dir, environ: environ, warnings: signerWarnings(file, list)}
	if err := os.WriteFile(s.listFile(), list, 0o600); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// signerLine matches the usual form of a line: names, any options and a key.
var signerLine = lazyregexp.New(`^("[^"]*"|\S+)\s+((?i:cert-authority,?|[a-z-]+="[^"]*",?)+\s+)?(ssh|ecdsa|sk|rsa|webauthn)-\S+\s+AAAA\S+`)

// signerWarnings names the first line of a list that ssh-keygen may skip, which the user would not otherwise be told.
func signerWarnings(file string, list []byte) []string {
	for i, line := range bytes.Split(list, []byte("\n")) {
		if len(line) > 0 && line[0] != '#' && !signerLine().Match(line) {
			return []string{fmt.Sprintf("%s:%d may name no signer; write a name without spaces and then a public key, in UTF-8", file, i+1)}
		}
	}
	return nil
}

func readSigners(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content := &limitedBuffer{limit: maxSignersSize}
	if _, err := io.Copy(content, f); content.full {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", file, maxSignersSize>>20)
	} else if err != nil {
		return nil, err
	}
	var list []byte
	for line := range bytes.Lines(bytes.TrimPrefix(content.data, []byte("\uFEFF"))) {
		list = fmt.Appendf(list, "%s\n", bytes.TrimSpace(line))
	}
	if len(bytes.TrimSpace(list)) == 0 {
		return nil, fmt.Errorf("%s is empty; write a line for each signer, with a name and then a public key", file)
	}
	return list, nil
}

func (s *signers) listFile() string { return filepath.Join(s.dir, "allowed") }

func (s *signers) close() { _ = os.RemoveAll(s.dir) } // it holds only public keys

// signerOf returns the allowed signer of a receipt, or "" if there is none. Listed then
// means that the signature names an allowed key, but is not valid.
func (s *signers) signerOf(ctx context.Context, r *receipt) (principal string, listed bool, _ error) {
	signature := filepath.Join(s.dir, "signature")
	if err := os.WriteFile(signature, []byte(r.Signature), 0o600); err != nil {
		return "", false, err
	}
	try := func(input []byte, args ...string) (string, bool, error) {
		out, err := sshKeygen(ctx, s.environ, input, append(args, "-f", s.listFile(), "-s", signature)...)
		if _, rejected := errors.AsType[rejection](err); rejected {
			return "", false, nil
		}
		return out, err == nil, err
	}
	signedBy := func(principal string) (bool, error) {
		_, ok, err := try(r.Statement, "verify", "-n", namespace, "-I", principal)
		return ok, err
	}
	if s.last != "" {
		if ok, err := signedBy(s.last); ok || err != nil {
			return s.last, true, err
		}
	}
	found, listed, err := try(nil, "find-principals")
	if err != nil {
		return "", false, err
	}
	for line := range lines([]byte(found)) {
		if ok, err := signedBy(string(line)); ok || err != nil {
			s.last = string(line)
			return s.last, true, err
		}
	}
	return "", listed, nil
}
