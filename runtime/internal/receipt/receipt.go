// Package receipt stores a run's evidence in git notes, and checks a range of commits against them.
//
// A receipt is an in-toto statement whose predicate is an [effect.Attestation], which package
// provenance works out. A note holds one receipt on each line, so git's cat_sort_uniq
// strategy can merge two notes.
//
// The commit that a note is attached to only gives it a place. [Verify] reads every note
// and matches paths by content, so it does not need that commit.
package receipt

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"dzplan/internal/debt"
	"dzplan/runtime/internal/effect"
)

const (
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "urn:dzplan:receipt:v1"

	maxNoteSize      = 8 << 20
	maxSignatureSize = 16 << 10
)

type statement struct {
	Type          string             `json:"_type"`
	Subject       []subject          `json:"subject"`
	PredicateType string             `json:"predicateType"`
	Predicate     effect.Attestation `json:"predicate"`
}

type subject struct {
	Digest struct {
		GitCommit string `json:"gitCommit"`
	} `json:"digest"`
}

// An envelope is one line of a note. The checksum and the signature are of the statement's exact bytes.
type envelope struct {
	Statement json.RawMessage `json:"statement"`
	SHA256    string          `json:"sha256"`
	Signature string          `json:"signature,omitempty"`
}

// A receipt is a line of a note that could be read.
type receipt struct {
	envelope
	effect.Attestation
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func newEnvelope(commit string, a effect.Attestation) (envelope, error) {
	var about subject
	about.Digest.GitCommit = commit
	encoded, err := json.Marshal(statement{
		Type: statementType, Subject: []subject{about}, PredicateType: predicateType, Predicate: a,
	})
	return envelope{Statement: encoded, SHA256: checksum(encoded)}, err
}

// parse reads one line of a note. It checks neither the checksum nor the signature.
func parse(line []byte) (*receipt, error) {
	r := &receipt{}
	var header struct {
		Type          string `json:"_type"`
		PredicateType string `json:"predicateType"`
	}
	if json.Unmarshal(line, &r.envelope) != nil || json.Unmarshal(r.Statement, &header) != nil || header.Type != statementType {
		return nil, errors.New("it is not a receipt")
	}
	if header.PredicateType != predicateType {
		return nil, fmt.Errorf("it is in the format %.60q and this dzplan knows only %s; use a newer one",
			header.PredicateType, predicateType)
	}
	var s statement
	if json.Unmarshal(r.Statement, &s) != nil || s.Predicate.Run == "" || len(r.Signature) > maxSignatureSize {
		return nil, errors.New("it is damaged")
	}
	r.Attestation = s.Predicate
	return r, nil
}

func (r *receipt) isIntact() bool { return checksum(r.Statement) == r.SHA256 }

// sameRun also compares the time, since an id is unique only in one checkout.
func (r *receipt) sameRun(other *receipt) bool {
	return r.Run == other.Run && r.Started.Equal(other.Started)
}

func openDebts(a effect.Attestation) []effect.AttestedDebt {
	return slices.DeleteFunc(slices.Clone(a.Debts), func(d effect.AttestedDebt) bool {
		return d.State == debt.Settled || d.State == debt.Waived
	})
}
