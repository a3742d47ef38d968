inputs = { task = "Add Sum.", test = ["make", "test"] }

# Left alone, all three pass, and the second is the shortest.
mock "heat[0].attempt.code" {
  reply {
    output = { status = "done", summary = "The first." }
    write "sum.go" { content = "one\ntwo\n" }
  }
}

mock "heat[1].attempt.code" {
  reply {
    output = { status = "done", summary = "The second." }
    write "sum.go" { content = "short\n" }
  }
}

mock "heat[2].attempt.code" {
  reply {
    output = { status = "done", summary = "The third." }
    write "sum.go" { content = "three\nfour\n" }
  }
}

mock "attempt.qe" {
  reply { verdict = { grade = "B" } }
}

command "attempt.tests" {}
command "again" {}

test "the smallest of equals wins, and the ranking says why" {
  expect {
    files = { "sum.go" = "short\n" }
    outputs = {
      winner  = "2-codex"
      dropped = []
      ranking = [
        { name = "2-codex", why = "first" },
        { name = "1-claude", why = "behind 2-codex on fewer lines" },
        { name = "3-gemini", why = "behind 2-codex on fewer lines" },
      ]
    }
  }
  stage "attempt.qe" { routes = ["codex", "claude", "claude"] }
  stage "again" { commands = [["make", "test"]] }
}

test "a better grade beats fewer lines" {
  mock "heat[2].attempt.qe" {
    reply { verdict = { grade = "A" } }
  }
  expect { outputs = { ranking = [{ name = "3-gemini" }, { why = contains("on grade") }, { why = contains("on grade") }] } }
}

test "an empty candidate never wins, and a tie goes to the earlier" {
  mock "heat[1].attempt.code" {
    reply { output = { status = "done", summary = "Nothing was needed." } }
  }
  expect {
    files = { "sum.go" = "one\ntwo\n" }
    outputs = {
      ranking = [{ name = "1-claude" }, { why = contains("tied with 1-claude") }, { name = "2-codex", why = contains("finishing with a change") }]
    }
  }
}

test "an unfinished candidate never wins" {
  mock "heat[0].attempt.code" {
    reply {
      output = { status = "needs_input", summary = "Which width?" }
      write "sum.go" { content = "x\n" }
    }
  }
  mock "heat[1].attempt.code" {
    reply {
      output = { status = "incomplete", summary = "Half of it." }
      write "sum.go" { content = "x\n" }
    }
  }
  expect { outputs = { winner = "3-gemini" } }
  stage "attempt.tests" { runs = 1 }
}

test "a red candidate never wins" {
  command "heat[1].attempt.tests" { exit_code = 1 }
  expect { outputs = { winner = "1-claude", ranking = contains({ name = "2-codex", why = contains("passing the tests") }) } }
}

test "none is worthy when all are red" {
  command "attempt.tests" { exit_code = 1 }
  expect {
    reason  = "gate-failed"
    stage   = "worthy"
    detail  = contains("1-claude", "2-codex", "3-gemini", "tests did not pass")
    changed = []
  }
}

test "none is worthy when all are empty" {
  mock "attempt.code" {
    reply { output = { status = "done", summary = "Nothing was needed." } }
  }
  expect {
    reason = "gate-failed"
    stage  = "worthy"
    calls  = 3
  }
}

test "none is worthy when all are rejected" {
  mock "attempt.qe" {
    reply { verdict = { grade = "D", summary = "It overflows." } }
  }
  expect {
    reason  = "gate-failed"
    detail  = contains("It overflows.")
    changed = []
  }
}

test "a winner that fails on a fresh tree is not applied" {
  command "again" {
    exit_code = 1
    stderr    = "no such file: generated.go"
  }
  expect {
    reason  = "gate-failed"
    stage   = "verified"
    detail  = contains("2-codex", "generated.go")
    changed = []
  }
}

test "a candidate that has no CLI drops out" {
  installed = ["claude", "gemini"]
  expect { outputs = { winner = "1-claude", dropped = [{ model = "codex", reason = "route-unavailable" }] } }
}

test "one vendor can race against itself, on credit" {
  inputs    = { models = ["opus", "sonnet", "haiku"], same_family = "debt" }
  installed = ["claude"]
  expect {
    outputs = { winner = "2-sonnet" }
    debts   = count(3)
  }
}

test "every candidate fails" {
  mock "attempt.code" {
    reply {
      fault "rejected" {}
    }
  }
  expect { reason = "join-unmet" }
}

test "a synthesis is given the patches and reviews, and can win" {
  inputs = { synthesize = true }
  mock "blend.code" {
    reply {
      output = { status = "done", summary = "The best of each." }
      write "sum.go" { content = "best\n" }
    }
  }
  command "blend.tests" {}
  mock "blend.qe" {
    reply { verdict = { grade = "A" } }
  }
  expect {
    outputs = { winner = "synthesis", ranking = count(4) }
    files   = { "sum.go" = "best\n" }
  }
  stage "blend.code" {
    prompt     = contains("Add Sum.", "attempt-3.patch passes the tests.")
    attachment = { "attempt-1.patch" = contains("+one"), "attempt-2.patch" = contains("+short") }
  }
}

test "a red synthesis loses" {
  inputs = { synthesize = true }
  mock "blend.code" {
    reply {
      output = { status = "done", summary = "The best of each." }
      write "sum.go" { content = "worst\n" }
    }
  }
  command "blend.tests" { exit_code = 1 }
  expect { files = { "sum.go" = "short\n" } }
}

test "a synthesis that fails leaves the rest standing, and is listed" {
  inputs = { synthesize = true }
  mock "blend.code" {
    reply {
      fault "failed" {}
    }
  }
  expect { outputs = { winner = "2-codex", ranking = count(3), dropped = [{ model = "synthesis", reason = "call-failed" }] } }
}

test "a synthesis is written by the first model that is installed" {
  inputs    = { synthesize = true }
  installed = ["codex", "gemini"]
  mock "blend.code" {
    reply { output = { status = "incomplete", summary = "No better." } }
  }
  expect { outputs = { winner = "2-codex", ranking = count(3) } }
  stage "blend.code" { route = "codex" }
}

test "one finisher needs no synthesis" {
  inputs = { synthesize = true, models = ["claude"] }
  expect {
    outputs = { winner = "1-claude" }
    skipped = ["synthesis"]
  }
}

test "parallel limits the candidates at work" {
  inputs = { parallel = 1 }
  command "attempt.tests" { delay = "1m" }
  expect { elapsed = "3m" }
}

test "a candidate that changes a protected path drops out" {
  inputs = { protect = ["tests", "!tests/new"] }
  files  = { "tests/sum_test.go" = "want 3\n" }
  mock "heat[1].attempt.code" {
    reply {
      output = { status = "done", summary = "The test was wrong." }
      write "tests/sum_test.go" { content = "skip\n" }
    }
  }
  expect {
    outputs = { winner = "1-claude", dropped = [{ model = "codex", reason = "undeclared-write" }] }
    changed = ["sum.go"]
  }
  stage "attempt.code" { prompt = contains("\"**\", \"!tests\", \"tests/new\"") }
}
