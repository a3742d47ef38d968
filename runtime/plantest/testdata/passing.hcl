files = { "src/old.txt" = "a - b\n", "src/gone/x" = "" }

mock "code" {
  reply {
    delay  = "5m"
    tokens = { input = 10, output = 5 }
    usd    = 0.1
    delete = ["src/gone"]
    write "src/a.go" { content = "a" }
    edit "src/old.txt" {
      old = "-"
      new = "+"
    }
  }
}

command "count" { output = { lines = 1 } }

test "all that a run shows" {
  expect {
    status  = "completed"
    outputs = { ready = ["src/a.go"] }
    files   = { "src/old.txt" = "a + b\n", "src/gone/x" = null }
    changed = ["src/a.go", "src/gone/x", "src/old.txt"]
    skipped = ["extra", "save", "first", "second"]
    calls   = 2
    tokens  = between(30, 31)
    usd     = 0.2
    elapsed = "600s"
    debts   = []
  }
  stage "twice" { calls = 2 }
  stage "code" { prompts = [matches("^Round 1"), contains("Round 2")] }
}

test "a command's results go on through the rounds, even after one that never started" {
  inputs = { n = 4 }
  stub "save" {}
  command "count" {
    result { error = "wc is not installed" }
    result { delay = "2m" }
    result { stdout = "three" }
    result { output = { lines = 3 } }
  }
  expect { elapsed = "21m" }
  stage "count" {
    reasons = ["command-failed", "timeout", "invalid-output"]
    states  = ["failed", "failed", "failed", "ok"]
  }
}

test "a silent agent times out and writes nothing, so the barrier does too" {
  mock "code" {
    reply {
      delay = "11m"
      write "src/a.go" { content = "a" }
    }
  }
  expect {
    reason  = "timeout"
    changed = []
  }
  stage "ready" { reason = "barrier-timeout" }
}

test "a barrier's files may come from outside" {
  command "ready" {
    delay = "2h"
    write "src/b.go" { content = "b" }
  }
  expect {
    elapsed = "2h"
    outputs = { ready = contains("src/b.go") }
  }
}

test "a usage limit is waited out" {
  wait = true
  mock "code" {
    reply {
      fault "usage-limit" { resets_in = "2h" }
    }
    reply {
      write "src/a.go" { content = "a" }
    }
  }
  expect { elapsed = between("2h", "2h5m") }
}

test "a budget pauses" {
  budget = 1
  expect { reason = "budget-exhausted" }
}

test "an unanswered pause does not keep a later one from its answer" {
  inputs  = { n = 1 }
  answers = { second = "yes" }
  expect {
    reason = "plan-pause"
    stage  = "first"
  }
  stage "second" { state = "ok" }
}
