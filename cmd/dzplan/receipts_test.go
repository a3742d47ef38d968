package main

import "testing"

func TestSignedReceipts(t *testing.T) { runScripts(t, "testdata/signed", "ssh-keygen") }
