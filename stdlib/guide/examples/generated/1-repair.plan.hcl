plan "repair" {
  description = "Change the parser until the tests pass."
}

loop "repair" {
  max   = 3
  until = check.tests.ok

  state "feedback" {
    initial = ""
    next    = check.tests.log
  }

  agent "code" {
    model    = "opus"
    attempts = 2
    writes   = ["src/parser/**"]
    prompt   = <<-EOT
      Make the parser accept ISO week dates, and add tests.
      ${state.feedback}
    EOT
  }

  check "tests" {
    after   = [agent.code]
    command = ["go", "test", "./..."]
  }
}
