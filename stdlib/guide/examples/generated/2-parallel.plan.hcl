plan "parallel" {
  description = "Change two packages at once, then test and review the whole."
}

fanout "packages" {
  over = {
    api   = "Add a /health route."
    store = "Add a Ping method."
  }

  agent "code" {
    model  = "opus"
    writes = ["src/${each.key}/**"]
    prompt = each.value
  }
}

check "tests" {
  after   = [fanout.packages]
  command = ["go", "test", "./..."]
}

review "qe" {
  after  = [check.tests]
  model  = "codex"
  prompt = "Does /health report a store that is down?"
}

gate "good" {
  require = check.tests.ok && review.qe.ok
  message = try(review.qe.report, check.tests.log)
}

output "grade" {
  value = try(review.qe.grade, "")
}
