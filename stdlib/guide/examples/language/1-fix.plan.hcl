plan "fix" {
  description = "Fix a bug in a worktree, and commit it once it is tested and reviewed."
  budget {
    calls = 18
  }
}

input "task" {
  description = "What to fix."
}

input "test" {
  type    = command
  default = "go test ./..."
}

workspace "work" {
  loop "repair" {
    max   = 3
    until = check.tests.ok && review.qe.ok

    state "feedback" {
      initial = ""
      next    = try(review.qe.report, check.tests.log)
    }

    agent "code" {
      model  = "opus"
      writes = ["**"]
      prompt = "${input.task}\n${state.feedback}"
    }

    check "tests" {
      after   = [agent.code]
      command = input.test
    }

    review "qe" {
      after  = [check.tests]
      prompt = "Does the change do this? ${input.task}"
    }
  }
}

apply "commit" {
  patch   = workspace.work.patch
  mode    = "commit"
  message = input.task
}

invariant "commit_only_reviewed_work" {
  rule = "every apply after fresh review"
}
