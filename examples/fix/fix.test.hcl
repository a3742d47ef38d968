inputs = { task = "Fix Median." }

mock "code" {
  reply {
    write "median.go" { content = "package stats\n" }
  }
}

mock "qe" {
  reply { verdict = { grade = "D", summary = "It sorts in place." } }
  reply { verdict = { grade = "A" } }
}

command "tests" {}

test "the review's findings are fixed, and the change ships" {
  answers = { approve = true }
  command "ship" {}
  expect { outputs = { rounds = 2 } }
  stage "repair[2].code" { prompt = contains("It sorts in place.") }
  stage "ship" { command = ["./open-pr.sh", "Fix Median."] }
}

test "a no ships nothing" {
  answers = { approve = false }
  expect { skipped = ["ship"] }
}

test "red tests never reach the question" {
  command "tests" { exit_code = 1 }
  expect { reason = "not-converged" }
  stage "approve" { runs = 0 }
}
