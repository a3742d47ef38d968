inputs = { goal = "Add Sum.", test = "make test", writes = ["src/**"], calls = 4, ask = false }

mock "planner" {
  reply {
    text = <<-EOT
      plan "sum" {}

      loop "repair" {
        max   = 2
        until = check.tests.ok

        agent "code" {
          model    = "sonnet"
          attempts = 2
          writes   = ["src/sum.go"]
          prompt   = "Write Sum."
        }

        check "tests" {
          after   = [agent.code]
          command = ["make", "test"]
        }
      }

      output "rounds" { value = loop.repair.rounds }
    EOT
  }
}

mock "work.code" {
  reply {
    write "src/sum.go" { content = "a + b\n" }
  }
}

mock "final_review" {
  reply { verdict = { grade = "A" } }
}

command "work.tests" {}
command "final_tests" {}

test "the plan runs, and another family reviews its change" {
  command "work.tests" {
    result { exit_code = 1 }
    result {}
  }
  expect { outputs = { result = { outputs = { rounds = "2" }, grade = "A" } } }
  stage "planner" { prompt = contains("Add Sum.", "### fanout", "\"claude:sonnet\"", "\"src/**\"", "[\"make\", \"test\"]", "at most 4 model calls") }
  stage "work.code" { runs = 2 }
  stage "final_review" {
    route  = "codex"
    prompt = contains("Add Sum.", "+a + b")
  }
}

test "a person sees the plan, its diagram and its worst case" {
  inputs  = { ask = true }
  answers = { approve = true }
  stage "approve" { show = contains("Write Sum.", "loop repair", "Worst case: 4 of the 4 calls allowed.") }
}

test "a declined plan does not run" {
  inputs  = { ask = true }
  answers = { approve = false }
  expect {
    reason = "gate-failed"
    calls  = 1
  }
}

test "a plan over the budget goes back to the planner, and is then rejected" {
  inputs = { calls = 3 }
  expect {
    reason = "plan-rejected"
    calls  = 3
  }
  stage "planner" {
    prompts = [lacks("was refused"), contains("the worst case is 4 calls, but the budget is 3"), contains("was refused")]
  }
}

test "a plan that writes elsewhere is rejected" {
  inputs = { writes = ["docs/**"] }
  expect { reason = "plan-rejected" }
}

test "a plan that fails is not reviewed" {
  command "work.tests" { exit_code = 1 }
  expect { reason = "not-converged" }
  stage "final_review" { runs = 0 }
}

test "the plan's own check does not stand for the final tests" {
  command "final_tests" { exit_code = 1 }
  expect { reason = "gate-failed" }
  stage "final_review" { runs = 0 }
}

test "a bad review fails the run" {
  mock "final_review" {
    reply { verdict = { grade = "D" } }
  }
  expect { reason = "gate-failed" }
}

test "a planner that saves a file is its author" {
  inputs = { planner = ["codex"] }
  mock "planner" {
    reply {
      text = <<-EOT
        plan "direct" {}
        save "sum" {
          path = "src/sum.go"
          text = "a + b"
        }
        agent "code" {
          model  = "sonnet"
          writes = ["src/*.go"]
          after  = [save.sum]
          prompt = "Tidy up."
        }
      EOT
    }
  }
  stage "final_review" { route = "gemini" }
}
