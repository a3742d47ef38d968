inputs  = { task = "Add an API.", test = ["make", "test"], deliver = ["./ship.sh"] }
answers = { approve = true }

mock "split" {
  reply {
    output = {
      waves = [
        [{ title = "Types", brief = "Declare them.", paths = ["types.go"] }, { title = "Docs", brief = "Write them.", paths = ["*.md"] }],
        [{ title = "Server", brief = "Serve them.", paths = ["server.go"] }],
      ]
    }
  }
}

mock "wave[1].items[0].work" {
  reply {
    output = { status = "done", summary = "Declared." }
    delay  = "2m"
    write "types.go" { content = "types\n" }
  }
}

mock "wave[1].items[1].work" {
  reply {
    output = { status = "done", summary = "Written." }
    delay  = "3m"
    write "api.md" { content = "docs\n" }
  }
}

mock "wave[2].items[0].work" {
  reply {
    output = { status = "done", summary = "Served." }
    delay  = "4m"
    write "server.go" { content = "server\n" }
  }
}

mock "qe" {
  reply { verdict = { grade = "A" } }
}

command "tests" {}
command "deliver" {}

test "the items of a wave run together, and the waves in turn" {
  expect {
    outputs = { waves = [["Types", "Docs"], ["Server"]], delivered = true }
    elapsed = "7m"
  }
  stage "tests" { runs = 2 }
  stage "qe" { prompt = contains("+types", "+docs", "+server") }
  stage "deliver" { commands = [["./ship.sh"]] }
}

test "items that share a path take turns" {
  mock "split" {
    reply {
      output = { waves = [[{ title = "Types", brief = "", paths = ["**"] }, { title = "Docs", brief = "", paths = ["*.md"] }]] }
    }
  }
  expect { elapsed = "5m" }
}

test "nothing is delivered without a yes" {
  answers = { approve = false }
  expect {
    outputs = { delivered = false }
    skipped = ["deliver"]
  }
  stage "approve" { question = contains("`./ship.sh`") }
}

test "tests that stay red after a repair stop the next wave" {
  command "tests" {
    exit_code = 1
    stdout    = "undefined: User"
  }
  expect {
    reason = "gate-failed"
    detail = contains("after wave 1", "undefined: User")
  }
  stage "work" { runs = 3 }
}

test "an item that needs input is not done" {
  mock "wave[1].items[1].work" {
    reply { output = { status = "needs_input", summary = "In which language?" } }
  }
  expect {
    reason = "join-unmet"
    detail = contains("In which language?")
  }
  stage "tests" { runs = 0 }
}

test "nor is one that changed nothing" {
  mock "wave[2].items[0].work" {
    reply { output = { status = "done", summary = "Served." } }
  }
  expect {
    reason = "join-unmet"
    detail = contains("0 files changed")
  }
}

test "an item may not leave its paths" {
  mock "wave[2].items[0].work" {
    reply {
      output = { status = "done", summary = "Served." }
      write "types.go" { content = "other types\n" }
    }
  }
  expect { status = "failed" }
  stage "work" { reasons = ["undeclared-write"] }
}

test "rejected work is not offered for delivery" {
  mock "qe" {
    reply { verdict = { grade = "D", summary = "The parts do not fit." } }
  }
  expect {
    reason = "gate-failed"
    detail = contains("The parts do not fit.")
  }
  stage "approve" { runs = 0 }
}

test "a split that is too large is refused before any work" {
  inputs = { max_waves = 1 }
  expect {
    reason = "gate-failed"
    stage  = "fits"
    calls  = 1
  }
}

test "a failed delivery is not tried again" {
  command "deliver" { exit_code = 1 }
  expect { reason = "command-failed" }
  stage "deliver" { commands = count(1) }
}

test "items may write tests that the planner did not list, and still run together" {
  mock "wave[1].items[0].work" {
    reply {
      output = { status = "done", summary = "Declared." }
      delay  = "2m"
      write "types.go" { content = "types\n" }
      write "types_test.go" { content = "test\n" }
    }
  }
  mock "wave[1].items[1].work" {
    reply {
      output = { status = "done", summary = "Written." }
      delay  = "3m"
      write "api.md" { content = "docs\n" }
      write "tests/data/user.json" { content = "{}\n" }
    }
  }
  expect {
    changed = ["api.md", "server.go", "tests/data/user.json", "types.go", "types_test.go"]
    elapsed = "7m"
  }
  stage "qe" { prompt = contains("types_test.go", "tests/data/user.json") }
}

test "red tests get a repair, which may change any item's paths" {
  command "wave[1].tests" {
    exit_code = 1
    stdout    = "undefined: User"
  }
  mock "wave[2].items[0].work" {
    reply {
      output = { status = "done", summary = "Repaired." }
      write "types.go" { content = "types and User\n" }
    }
  }
  mock "wave[3].items[0].work" {
    reply {
      output = { status = "done", summary = "Served." }
      write "server.go" { content = "server\n" }
    }
  }
  expect { outputs = { delivered = true } }
  stage "wave[2].items[0].work" { prompt = contains("Types; Docs", "undefined: User") }
  stage "wave[3].items[0].work" { prompt = contains("Serve them.") }
  stage "qe" { prompt = contains("+types and User") }
}
