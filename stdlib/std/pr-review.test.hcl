inputs = { pr = 8 }

command "read" {
  output = {
    head        = "abc"
    description = "# Add Sum"
    earlier     = ["sum.go:2: Name it Add."]
    files = [
      { path = "sum.go", lines = [1, 2], diff = "@@ -1 +1,2 @@\n1  package sum\n2 +a - b\n" },
      { path = "logo.png", lines = [], diff = "" },
    ]
  }
}

command "post" { stdout = "https://example.com/review\n" }

mock "qe" {
  reply {
    verdict = {
      grade   = "D"
      summary = "Ask @everyone. <!-- hidden"
      findings = [
        { severity = "blocker", title = "It subtracts", file = "sum.go", line = 2 },
        { severity = "minor", title = "A caller breaks", file = "sum.go", line = 40 },
        { severity = "nit", title = "No tests" },
      ]
    }
  }
}

test "findings go on their lines, or else in the summary" {
  expect { outputs = { ok = false, url = "https://example.com/review" } }
  stage "qe" {
    prompt     = contains("2 +a - b")
    attachment = { "earlier.md" = contains("Name it Add.") }
  }
  stage "post" {
    stdin = all(
      contains(
        "\"comments\":[{\"body\":\"**blocker**: It subtracts\",\"line\":2,\"path\":\"sum.go\",\"side\":\"RIGHT\"}]",
        "- `sum.go:40` **minor**: A caller breaks\\n- **nit**: No tests",
        "no diff for them: `logo.png`",
      ),
      lacks("@everyone", "!-- hidden"),
    )
  }
}

test "an author's family does not review" {
  inputs = { authors = ["anthropic"] }
  stage "qe" { route = "codex" }
}

test "a pull request without a diff is not approved" {
  command "read" { output = { head = "abc", description = "", earlier = [], files = [] } }
  expect {
    reason = "gate-failed"
    calls  = 0
  }
}

test "a failure to post fails the run" {
  command "post" { exit_code = 1 }
  expect {
    reason = "command-failed"
    stage  = "post"
  }
}
