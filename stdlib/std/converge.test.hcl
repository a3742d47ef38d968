inputs = { task = "Add Sum.", test = ["make", "test"] }

mock "code" {
  reply {
    output = { status = "done", summary = "Added." }
    write "sum.go" { content = "a - b\n" }
  }
  reply {
    output = { status = "done", summary = "Mended." }
    write "sum.go" { content = "a + b\n" }
  }
}

mock "qe" {
  reply { verdict = { grade = "A" } }
}

command "tests" {}

test "right first time" {
  expect {
    calls   = 2
    debts   = []
    outputs = { rounds = 1, result = { files = ["sum.go"], coder = "claude:opus", grade = "A" } }
  }
  stage "code" { prompt = all(contains("Add Sum.", "`make test`"), lacks("This is round")) }
  stage "qe" {
    route  = "codex"
    prompt = contains("Add Sum.", "+a - b")
  }
}

test "the coder is given the failing output, and red code is not reviewed" {
  command "tests" {
    result {
      exit_code = 1
      stdout    = "Sum(1, 2) = -1"
    }
    result {}
  }
  expect {
    outputs = { rounds = 2 }
    skipped = ["round_left", "question", "repair[1].qe"]
  }
  stage "repair[2].code" { prompt = contains("This is round 2", "`make test` failed:", "Sum(1, 2) = -1") }
}

test "the coder is given the findings" {
  mock "qe" {
    reply { verdict = { grade = "A", findings = [{ severity = "blocker", title = "Sum subtracts" }] } }
    reply { verdict = { grade = "B" } }
  }
  expect { outputs = { rounds = 2, result = { summary = "Mended.", grade = "B" } } }
  stage "repair[2].code" { prompt = contains("the review did not", "Sum subtracts") }
}

test "the same failure with no change is a stall, whatever its timings" {
  command "tests" {
    result {
      exit_code = 1
      stdout    = "FAIL TestSum (0.31s)"
    }
    result {
      exit_code = 1
      stdout    = "FAIL TestSum (0.27s)"
    }
    result {
      exit_code = 1
      stdout    = "FAIL TestSum (0.29s)"
    }
  }
  expect {
    reason = "no-progress"
    calls  = 3 # the second round changed the code
  }
}

test "the same failure is no stall while the code changes" {
  mock "repair[3].code" {
    reply {
      output = { status = "done", summary = "Added the rest." }
      write "more.go" { content = "more\n" }
    }
  }
  command "tests" {
    exit_code = 1
    stdout    = "incomplete"
  }
  command "repair[3].tests" {}
  expect { outputs = { rounds = 3 } }
}

test "a coder that stalls hands over to the next" {
  inputs = { coder = ["sonnet", "opus"], rounds = 5 }
  command "tests" { exit_code = 1 }
  command "repair[4].tests" {}
  expect { outputs = { rounds = 4, result = { coder = "claude:opus" } } }
  stage "code" { routes = ["claude:sonnet", "claude:sonnet", "claude:sonnet", "claude:opus"] }
  stage "repair[4].code" { prompt = contains("you are taking over", "`make test` failed") }
}

test "a fallback that stalls does not hand over to itself" {
  inputs    = { coder = ["gemini", "opus"], rounds = 9 }
  installed = ["claude", "codex"]
  command "tests" { exit_code = 1 }
  expect {
    reason = "no-progress"
    calls  = 3
  }
}

test "a review that only rewords its no is the same failure" {
  mock "qe" {
    reply { verdict = { grade = "D", summary = "It subtracts." } }
    reply { verdict = { grade = "D", summary = "It overflows." } }
    reply { verdict = { grade = "D", summary = "The sum can overflow." } }
  }
  expect {
    reason = "no-progress"
    calls  = 6
  }
}

test "the reviewer sees its earlier findings, and can ask a person" {
  inputs  = { test = "make && make test", coder = [] }
  answers = { question = "Yes, drop it." }
  mock "qe" {
    reply { verdict = { grade = "C", findings = [{ severity = "major", title = "Sum subtracts" }] } }
    reply { verdict = { grade = "B", findings = [{ severity = "blocker", title = "Needs a person: may Add go?" }] } }
    reply { verdict = { grade = "A" } }
  }
  expect { outputs = { rounds = 3 } }
  stage "question" { questions = ["Needs a person: may Add go?"] }
  stage "repair[1].qe" { prompt = lacks("Earlier rounds", "settled") }
  stage "repair[3].qe" { prompt = contains("- Sum subtracts", "Answer: Yes, drop it.") }
  stage "repair[3].code" { prompt = contains("`make && make test`", "The reviewer asked:", "The answer: Yes, drop it.") }
}

test "the rounds run out" {
  inputs = { rounds = 2, min_grade = "A" }
  mock "qe" {
    reply { verdict = { grade = "C" } }
    reply { verdict = { grade = "B" } }
  }
  expect {
    reason = "not-converged"
    calls  = 4
  }
}

test "a question goes to a person, and the answer to the coder" {
  answers = { question = "Use int64." }
  mock "repair[1].code" {
    reply { output = { status = "needs_input", summary = "Which width?" } }
  }
  expect { outputs = { rounds = 2 } }
  stage "question" { questions = ["Which width?"] }
  stage "repair[2].code" { prompt = contains("You asked: Which width?", "The answer: Use int64.") }
  stage "tests" { states = ["skipped", "ok"] }
}

test "an unanswered question parks the run" {
  mock "code" {
    reply { output = { status = "needs_input", summary = "Which width?" } }
  }
  expect {
    reason = "plan-pause"
    detail = "Which width?"
  }
}

test "unfinished work is not tested, and goes on" {
  mock "repair[1].code" {
    reply {
      output = { status = "incomplete", summary = "The body is missing." }
      write "doc.go" { content = "// Sum adds.\n" }
    }
  }
  expect { outputs = { rounds = 2, result = { files = ["doc.go", "sum.go"] } } }
  stage "tests" { runs = 1 }
  stage "repair[2].code" { prompt = contains("The body is missing.") }
}

test "done with nothing to show is not done" {
  mock "code" {
    reply { output = { status = "done", summary = "All good." } }
  }
  expect { reason = "no-progress" }
  stage "tests" { runs = 0 }
  stage "repair[2].code" { prompt = contains("no file has changed") }
}

test "a write outside the given paths fails" {
  inputs = { writes = ["docs/**"] }
  expect { reason = "undeclared-write" }
}

test "one vendor is refused" {
  installed = ["claude"]
  expect {
    status = "refused"
    reason = "no-route-installed"
  }
}

test "one vendor may review on credit" {
  installed            = ["claude"]
  allow_same_family_qe = true
  expect { debts = [{ reviewer = "anthropic", authors = ["anthropic"] }] }
}

test "a question in the last round is reported, and not asked" {
  inputs = { rounds = 1 }
  mock "code" {
    reply { output = { status = "needs_input", summary = "Which width?" } }
  }
  expect {
    reason = "gate-failed"
    detail = contains("more rounds", "Which width?")
  }
  stage "question" { runs = 0 }
}
