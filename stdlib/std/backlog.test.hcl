inputs = {
  test      = "make test"
  checklist = "- [ ] Add a store (id: db)\n- [ ] Serve it (id: api, needs: db)\n- [ ] Write a guide\n"
}

mock "tasks[01-db].draft.build.code" {
  reply {
    output = { status = "done", summary = "Stored." }
    delay  = "1m"
    write "db.go" { content = "db\n" }
  }
}

mock "tasks[02-api].draft.build.code" {
  reply {
    output = { status = "done", summary = "Served." }
    delay  = "2m"
    # This can be done only where the first task has landed.
    edit "db.go" {
      old = "db"
      new = "db and api"
    }
  }
}

mock "tasks[03].draft.build.code" {
  reply {
    output = { status = "done", summary = "Written." }
    delay  = "10m"
    write "guide.md" { content = "guide\n" }
  }
}

mock "qe" {
  reply { verdict = { grade = "A" } }
}

mock "qe_again" {
  reply { verdict = { grade = "A" } }
}

command "tests" {}
command "combined" {}
command "tests_again" {}

test "a task starts as soon as what it needs has landed" {
  expect {
    elapsed = "10m"
    calls   = 6
    files   = { "db.go" = "db and api\n", "guide.md" = "guide\n" }
    outputs = { landed = [{ task = "01-db", title = "Add a store" }, { task = "02-api", title = "Serve it" }, { task = "03" }] }
  }
  stage "combined" { runs = 3 }
}

test "a checklist may have a byte order mark, CRLF, ticked items and other text" {
  inputs = {
    checklist = <<-EOT
      ${"\uFEFF"}- [ ] Add a store (id: db)${"\r"}
        Keep it in memory.${"\r"}
      ${"\r"}
        Café names too.

      Not part of it.
      <!--
      - [ ] Commented out
      -->
      ```
      - [ ] An example
      ```
        * [X] Serve it (id: api)${"\r"}
      3. [ ] Write a guide (needs: api, 1)${"\r"}
      - [a link](x)
    EOT
  }
  expect {
    elapsed = "11m"
    outputs = { landed = [{ title = "Add a store" }, { title = "Write a guide" }] }
  }
  stage "tasks[01-db].draft.build.code" {
    prompt = all(contains("Add a store\n\nKeep it in memory.\n\n  Café names too.\n\nThis is"), lacks("\r", "Not part"))
  }
}

test "a finished checklist has nothing to do" {
  inputs = { checklist = "- [x] Add a store\n" }
  expect {
    calls   = 0
    outputs = { landed = [] }
  }
}

test "a planner can make the tasks" {
  inputs = { checklist = "", goal = "Serve a store." }
  mock "split" {
    reply {
      output = [
        { id = "db", title = "Add a store", brief = "In memory.", needs = [] },
        { id = "api", title = "Serve it", brief = "Over HTTP.", needs = ["db"] },
      ]
    }
  }
  expect { changed = ["db.go"] }
  stage "tasks[02-api].draft.build.code" { prompt = contains("Over HTTP.") }
}

test "the coder hears of red tests, findings and answers" {
  inputs  = { checklist = "- [ ] Add a store (id: db)\n", rounds = 4 }
  answers = { question = "In memory." }
  mock "code" {
    reply { output = { status = "needs_input", summary = "Where?" } }
    reply {
      output = { status = "done", summary = "Stored." }
      write "db.go" { content = "db\n" }
    }
  }
  command "tests" {
    result {
      exit_code = 1
      stdout    = "undefined: Get"
    }
    result {}
  }
  mock "qe" {
    reply { verdict = { grade = "D", summary = "It loses data." } }
    reply { verdict = { grade = "A" } }
  }
  stage "code" { prompts = [lacks("so far"), contains("In memory."), contains("undefined: Get"), contains("It loses data.")] }
}

test "a failed task holds back only the tasks that need it" {
  command "tasks[01-db].draft.build.tests" { exit_code = 1 }
  expect {
    reason  = "join-unmet"
    detail  = contains("1 of 3", "[01-db] not-converged", "held back: 02-api")
    changed = ["guide.md"]
  }
}

test "a task that changes nothing is not done" {
  mock "tasks[03].draft.build.code" {
    reply { output = { status = "done", summary = "It was there." } }
  }
  expect {
    reason  = "join-unmet"
    changed = ["db.go"]
  }
  stage "tasks[03].draft.build[2].code" { prompt = contains("No file has changed") }
}

test "a conflict is resolved, and then tested and reviewed again" {
  mock "tasks[03].draft.build.code" {
    reply {
      output = { status = "done", summary = "Written." }
      delay  = "10m"
      write "db.go" { content = "guide\n" }
    }
  }
  mock "resolve" {
    reply {
      write "db.go" { content = "db and api and guide\n" }
    }
  }
  expect { files = { "db.go" = "db and api and guide\n" } }
  stage "resolve" { prompts = [contains("conflict markers: db.go")] }
  stage "tests_again" { runs = 1 }
  stage "qe_again" { prompts = [contains("+db and api and guide")] }
}

test "markers do not land even if the tests and the reviewer miss them" {
  mock "tasks[03].draft.build.code" {
    reply {
      output = { status = "done", summary = "Written." }
      delay  = "10m"
      write "db.go" { content = "guide\n" }
    }
  }
  mock "resolve" {
    reply { text = "Resolved." }
  }
  expect {
    reason = "join-unmet"
    detail = contains("[03] unresolved-conflict")
    files  = { "db.go" = "db and api\n" }
  }
}

test "a task that breaks the tests together with another does not land" {
  command "tasks[03].rebase.combined" {
    exit_code = 1
    stdout    = "a link is dead"
  }
  command "tests_again" { exit_code = 1 }
  mock "resolve" {
    reply { text = "I cannot see why." }
  }
  expect {
    reason  = "join-unmet"
    changed = ["db.go"]
  }
  stage "tasks[03].rebase.repair[1].resolve" { prompt = contains("a link is dead") }
}

test "a protected path is not changed" {
  inputs = { protect = ["*.md"] }
  expect {
    reason  = "join-unmet"
    detail  = contains("[03] protected-path")
    changed = ["db.go"]
  }
}

test "a cycle is refused before any work" {
  inputs = { checklist = "- [ ] One (needs: 2)\n- [ ] Two (needs: 1)\n" }
  expect {
    reason = "bad-dependencies"
    calls  = 0
  }
}

test "so is a name that no task has" {
  inputs = { checklist = "- [ ] One (id: db)\n- [ ] Two (needs: bd)\n" }
  expect {
    reason = "bad-dependencies"
    detail = contains("needs \"bd\"")
  }
}

test "and an id that two have" {
  inputs = { checklist = "- [ ] One (id: db)\n- [ ] Two (id: db)\n" }
  expect {
    reason = "gate-failed"
    detail = contains("the same id")
  }
}

test "and a file's name in place of its text" {
  inputs = { checklist = "TODO.md" }
  expect {
    reason = "gate-failed"
    detail = contains("--arg-file")
  }
}

test "a goal and a checklist do not go together" {
  inputs = { goal = "Serve a store." }
  expect {
    reason = "gate-failed"
    stage  = "one_source"
  }
}

test "a question in the last round is not asked" {
  inputs = { checklist = "- [ ] Add a store (id: db)\n", rounds = 1 }
  mock "code" {
    reply { output = { status = "needs_input", summary = "Where?" } }
  }
  expect { status = "failed" }
  stage "round_left" { states = ["failed"] }
  stage "question" { runs = 0 }
}
