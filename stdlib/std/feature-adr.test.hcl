# Left alone, the router finds the feature large, and every stage does well.
inputs  = { feature = "Export reports as CSV", slug = "csv", test = ["make", "test"] }
answers = { checkpoint = true }

mock "router" {
  reply {
    output = { tier = "L", reason = "Twenty files." }
    write "features/csv/00_complexity_assessment.md" { content = "..." }
  }
}

mock "requirements" {
  reply {
    write "features/csv/01_requirements.md" { content = "..." }
    write "features/csv/02_research.md" { content = "..." }
  }
}

mock "adr" {
  reply {
    write "features/csv/03_adr/001-csv.md" { content = "..." }
  }
}

mock "ideation" {
  reply {
    output = { verdict = "GO", reason = "Little can go wrong." }
    write "features/csv/03.5_ideation_report.md" { content = "..." }
  }
}

mock "architecture" {
  reply {
    write "features/csv/04_domain_model.md" { content = "..." }
    write "features/csv/05_architecture.md" { content = "..." }
  }
}

mock "plan" {
  reply {
    write "features/csv/06_implementation_plan.md" { content = "..." }
  }
}

mock "code" {
  reply {
    output = { status = "done", summary = "Added the exporter." }
    write "csv.go" { content = "export\n" }
  }
}

mock "qe" {
  reply { verdict = { grade = "A" } }
}

mock "fleet" {
  reply { verdict = { grade = "B", summary = "No gaps." } }
}

command "tests" {}
command "manifest.write" {}
command "report.write" {}
command "fleet_report.write" {}

test "L has every stage, and the result says who did what" {
  expect {
    calls = 10
    debts = []
    outputs = {
      tier  = "L"
      grade = "A"
      files = ["csv.go"]
      who = {
        router       = "claude:fable"
        requirements = "claude:sonnet"
        adr          = "claude:opus"
        ideation     = "claude:sonnet"
        architecture = "claude:opus"
        plan         = "claude:sonnet"
        code         = "claude:opus"
        qe           = "codex:high"
        fleet        = "codex:high"
      }
    }
  }
  stage "checkpoint" { question = contains("code   opus", "qe     codex:high or opus", "fleet  sonnet or codex:high") }
  stage "manifest.write" { stdin = contains("Added the exporter.", "- csv.go") }
  stage "report.write" {
    command = contains("features/csv/08_qe_report.md")
    stdin   = contains("Written by claude:opus and reviewed by codex:high.")
  }
  stage "fleet_report.write" { stdin = contains("## Coverage", "## Risk", "No gaps.") }
}

test "S has no design but the requirements, and no checkpoint" {
  inputs = { tier = "S" }
  mock "requirements" {
    reply {
      write "features/csv/01_requirements.md" { content = "..." }
    }
  }
  expect {
    calls   = 4
    skipped = ["router", "adr", "ideation", "architecture", "checkpoint", "round_left", "question", "assessment", "fleet_report", "accepted"]
    outputs = { tier = "S", who = count(4) }
  }
}

test "M has the design stages, and the architecture follows the requirements" {
  inputs = { tier = "M" }
  mock "requirements" {
    reply {
      delay = "5m"
      write "features/csv/01_requirements.md" { content = "..." }
    }
  }
  mock "architecture" {
    reply {
      delay = "5m"
      write "features/csv/05_architecture.md" { content = "..." }
    }
  }
  expect {
    calls   = 7
    skipped = ["router", "checkpoint", "round_left", "question", "assessment", "fleet_report", "accepted"]
    elapsed = "10m"
  }
  stage "architecture" { prompt = all(contains("01_requirements.md", "03_adr/001-csv.md"), lacks("04_domain_model.md")) }
}

test "XL waits at the checkpoint" {
  inputs  = { tier = "XL" }
  answers = { checkpoint = null }
  expect {
    reason = "plan-pause"
    stage  = "checkpoint"
    files  = { "features/csv/06_implementation_plan.md" = "...", "csv.go" = null }
  }
  stage "checkpoint" { question = contains("\n  code   opus\n", "\n  fleet  sonnet", "\nA --model") }
}

test "the checkpoint shows a model flag" {
  answers = { checkpoint = false }
  models  = { code = "gemini" }
  expect { calls = 6 }
  stage "checkpoint" { question = contains("\n  code   gemini\n") }
}

test "a no at the checkpoint ends the run with its documents" {
  answers = { checkpoint = false }
  expect {
    stopped = "after-plan"
    outputs = { grade = null, who = all(count(6), { plan = "claude:sonnet" }) }
  }
  stage "code" { calls = 0 }
}

test "stop_after none never asks" {
  inputs  = { tier = "XL", stop_after = "none" }
  answers = { checkpoint = null }
  stage "fleet" { calls = 2 }
}

test "stop_after plan asks even for S" {
  inputs = { tier = "S", stop_after = "plan" }
  mock "requirements" {
    reply {
      write "features/csv/01_requirements.md" { content = "..." }
    }
  }
  stage "checkpoint" { question = lacks("fleet") }
}

test "the folder is named after the feature" {
  inputs = { slug = "", feature = "  CSV!" }
  expect { outputs = { folder = "features/csv" } }
}

test "the folder's name may be in any script" {
  inputs  = { slug = "", feature = "Экспорт, 导出 é", tier = "S", stop_after = "plan" }
  answers = { checkpoint = false }
  mock "requirements" {
    reply {
      write "features/экспорт-导出-é/01_requirements.md" { content = "..." }
    }
  }
  mock "plan" {
    reply {
      write "features/экспорт-导出-é/06_implementation_plan.md" { content = "..." }
    }
  }
  expect { outputs = { folder = "features/экспорт-导出-é" } }
}

test "NO-GO stops before the plan" {
  mock "ideation" {
    reply {
      output = { verdict = "NO-GO", reason = "It leaks." }
      write "features/csv/03.5_ideation_report.md" { content = "..." }
    }
  }
  expect { stopped = "no-go" }
  stage "plan" { calls = 0 }
}

test "a design stage must write all its files" {
  mock "requirements" {
    reply {
      write "features/csv/01_requirements.md" { content = "..." }
    }
  }
  expect {
    reason = "gate-failed"
    stage  = "designed"
  }
}

test "the shortcuts route the plan, the code and the review" {
  inputs = { planner = "codex", coder = "codex:high", qe_reviewer = "gemini" }
  expect { outputs = { who = { plan = "codex", code = "codex:high", qe = "gemini", fleet = "claude:sonnet" } } }
}

test "a model flag beats models, which beats a shortcut" {
  inputs = { coder = "codex", planner = "codex", models = { code = "gemini, opus", plan = "gemini", default = "haiku" } }
  models = { plan = "opus" }
  expect { outputs = { who = { code = "gemini", plan = "claude:opus", adr = "claude:haiku" } } }
}

test "a misspelt stage in models spends nothing" {
  inputs = { tier = "L", models = { coed = "codex" } }
  expect {
    reason = "gate-failed"
    detail = contains("coed")
    calls  = 0
  }
}

test "codex-fallback moves the code to Codex, and the review away from it" {
  inputs = { coder = "codex-fallback" }
  mock "code" {
    reply {
      fault "timeout" {}
    }
    reply {
      output = { status = "done", summary = "Added the exporter." }
      write "csv.go" { content = "export\n" }
    }
  }
  expect {
    debts   = []
    outputs = { who = { code = "codex:high", qe = "claude:opus", fleet = "claude:sonnet" } }
  }
  stage "code" { routes = ["claude:opus", "codex:high"] }
}

test "one vendor reviews all the same, and owes another review" {
  installed = ["claude"]
  expect {
    outputs = { debt = true, who = { qe = "claude:opus" } }
    debts   = all(count(3), contains({ stage = "repair[1].qe", authors = ["anthropic"], reviewer = "anthropic" }))
  }
  stage "report.write" { stdin = contains("a review by another is owed") }
}

test "so does one vendor that is in no table" {
  installed = ["gemini"]
  inputs    = { models = { default = "gemini" } }
  expect { outputs = { debt = true, who = { code = "gemini", qe = "gemini", fleet = "gemini" } } }
}

test "a second vendor that is in no table saves the debt" {
  installed = ["claude", "gemini"]
  expect {
    debts   = []
    outputs = { who = { qe = "gemini", fleet = "gemini" } }
  }
}

test "a repair round gets the failures and findings, which become lessons" {
  lessons = [{ text = "Quote every field." }]
  command "tests" {
    result {
      exit_code = 1
      stdout    = "TestExport: no header"
    }
    result {}
  }
  mock "qe" {
    reply { verdict = { grade = "C", findings = [{ severity = "major", title = "Commas break it" }, { severity = "nit", title = "A typo" }] } }
    reply { verdict = { grade = "A" } }
  }
  stage "repair[2].code" { prompt = contains("Quote every field.", "TestExport: no header", "Commas break it") }
  stage "learned" { lessons = [{ text = contains("Commas break it"), reward = 0.8, domain = "csv" }] }
}

test "code that is never accepted fails the run, after its lessons are kept" {
  mock "qe" {
    reply { verdict = { grade = "D", findings = [{ severity = "blocker", title = "Commas break it" }] } }
  }
  expect { reason = "no-progress" }
  stage "report.write" { stdin = contains("Commas break it") }
  stage "code" { calls = 2 }
  stage "fleet" { calls = 0 }
  stage "learned" { lessons = [{ reward = 0.4 }] }
}

test "red tests fail the run, whatever the review says" {
  inputs = { rounds = 1 }
  command "tests" {
    exit_code = 1
    stdout    = "TestExport: no header"
  }
  expect { reason = "not-converged" }
  stage "report.write" { stdin = contains("TestExport: no header") }
}

test "a fleet reviewer's rejection fails the run" {
  mock "assessment[risk].fleet" {
    reply { verdict = { grade = "D", summary = "It holds all rows in memory." } }
  }
  expect {
    reason = "gate-failed"
    detail = contains("It holds all rows in memory.")
  }
  stage "fleet_report.write" { runs = 1 }
}

test "the coder's question goes to a person, and the answer to the coder and the reviewer" {
  answers = { question = "A semicolon." }
  mock "repair[1].code" {
    reply { output = { status = "needs_input", summary = "Which separator?" } }
  }
  expect { outputs = { files = ["csv.go"] } }
  stage "question" { questions = ["Which separator?"] }
  stage "repair[2].code" { prompt = contains("Which separator?", "A semicolon.") }
  stage "qe" { prompt = contains("A semicolon.") }
}

test "the reviewer can ask a person, and sees its earlier findings" {
  answers = { question = "Yes." }
  mock "qe" {
    reply { verdict = { grade = "B", findings = [{ severity = "blocker", title = "Needs a person: export salaries?" }] } }
    reply { verdict = { grade = "A" } }
  }
  stage "repair[2].code" { prompt = contains("A person's answer: Yes.") }
  stage "repair[2].qe" { prompt = contains("- Needs a person: export salaries?", "A person's answer: Yes.") }
}

test "unfinished code is neither tested nor reviewed, and goes to the next round" {
  mock "repair[1].code" {
    reply {
      output = { status = "incomplete", summary = "The header is missing." }
      write "row.go" { content = "rows\n" }
    }
  }
  expect { outputs = { files = ["csv.go", "row.go"] } }
  stage "repair[2].code" { prompt = contains("The header is missing.") }
  stage "tests" { states = ["skipped", "ok"] }
  stage "qe" { calls = 1 }
}

test "code that never lands fails the run" {
  mock "code" {
    reply { output = { status = "done", summary = "Added the exporter." } }
  }
  expect { reason = "no-progress" }
  stage "repair[2].code" { prompt = contains("no file has changed") }
  stage "qe" { calls = 0 }
}

test "a coder that stalls hands over to the next" {
  inputs = { coder = "opus,gemini" }
  command "tests" {
    result {
      exit_code = 1
      stdout    = "FAIL TestExport (0.31s)"
    }
    result {
      exit_code = 1
      stdout    = "FAIL TestExport (0.27s)"
    }
    result {}
  }
  stage "code" { routes = ["claude:opus", "claude:opus", "gemini"] }
  stage "repair[2].code" { prompt = lacks("taking over") }
  stage "repair[3].code" { prompt = contains("taking over") }
}

test "the same failure after a change is no stall" {
  command "tests" { exit_code = 1 }
  mock "repair[2].code" {
    reply {
      output = { status = "done", summary = "Added the header." }
      write "header.go" { content = "header\n" }
    }
  }
  stage "code" { calls = 3 }
  expect { reason = "no-progress" }
}

test "a question in the last round is reported, and not asked" {
  inputs = { rounds = 1 }
  mock "qe" {
    reply { verdict = { grade = "B", findings = [{ severity = "blocker", title = "Needs a person: export salaries?" }] } }
  }
  expect {
    reason = "gate-failed"
    detail = contains("more rounds", "export salaries?")
  }
  stage "question" { runs = 0 }
  stage "learned" { lessons = [{ reward = 0.4 }] }
}
