# The check rewrites its own report in the second round, and the review is isolated.
plan "verdicts" {}

loop "repair" {
  max   = 2
  until = round == 2 && check.tests.ok

  agent "code" {
    model  = "opus"
    prompt = "Write notes.txt."
    writes = ["notes.txt"]
  }

  check "tests" {
    command = ["tee", "report.txt"]
    stdin   = "Round ${round}\n"
    after   = [agent.code]
  }
}

review "qe" {
  of       = [loop.repair]
  isolated = true
}

pause "approve" {
  when = review.qe.ok
}

exec "ship" {
  command = ["cat", "notes.txt"]
  after   = [pause.approve]
}

invariant "tested" {
  rule = "every exec after fresh check"
}

invariant "reviewed" {
  rule = "every exec after fresh review"
}
