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

test "every assertion can fail" {
  expect {
    outputs = { raedy = null }                # want outputs.raedy: want null, got no such key; did you mean "ready"?
    files   = { "src/a.go" = null, b = "b" }  # want files["src/a.go"]: want null, got "a"
    changed = count(2)                        # want changed: want count(2), got ["src/a.go", 
    skipped = ["save", "first"]               # want skipped: want ["save", "first"], got [
    calls   = "2"                             # want calls: want "2", got 2
    tokens  = between("1s", "1h")             # want got 30
    usd     = between(0, 0.1)                 # want got 0.2
    elapsed = "1h"                            # want elapsed: want "1h0m0s", got "10m0s"
    debts   = contains({ grade = "A" })       # want got []
    stopped = "early"                         # want stopped: want "early", got ""
    detail  = all(lacks("x"), matches("y"))   # want got ""
  }
  stage "code" {
    runs    = 1                    # want runs of code: want 1, got 2
    calls   = 1                    # want calls of code: want 1, got 2
    prompt  = contains("Round 1")  # want prompt of twice[2].code: want contains("Round 1")
    routes  = ["claude:opus"]      # want got ["claude:opus", "claude:opus"]
    state   = lacks("ok")          # want got "ok"
  }
  stage "first" { question = lacks("x") } # want question of first: want lacks("x"), got none
}

test "an empty object or list is no wildcard" {
  expect {
    outputs = {} # want outputs: want {}, got {ready
    skipped = [] # want skipped: want [], got
  }
}

test "a stage that ran is not skipped" {
  expect { skipped = ["save", "first", "second", "code"] } # want skipped: want
}

test "a run must complete unless the test says otherwise" { # want status: want "completed", got "paused"; plan-pause at first: First?
  inputs = { n = 1 }
  stage "code" { runs = 1 }
}

test "a refusal that does not come" {
  expect { status = "refused" } # want got "completed"
}

test "rounds that never come" {
  mock "twice[3].code" { # want the run had no stage twice[3].code
    reply {}
  }
  stage "twice[3].count" { runs = 0 } # want the run had no stage twice[3].count
}

test "an unscripted command, though a failure is expected" { # want extra runs true, and no result is scripted
  inputs = { n = 3 }
  expect { status = "failed" }
}

test "an edit that does not apply" {
  mock "code" {
    reply {
      edit "src/none" { # want cannot edit "src/none"
        old = "a"
        new = "b"
      }
    }
  }
  expect { status = "failed" }
}

test "a run that would never end" { # want the run has not ended
  wait = true
  mock "code" {
    reply {
      fault "usage-limit" { resets_in = "1000h" }
    }
  }
  command "ready" { delay = "1s" }
  files = { "src/a.go" = "" }
  expect { status = "completed" }
}
