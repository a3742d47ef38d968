plan "every" {}

input "n" {
  type    = number
  default = 2
}

loop "twice" {
  max = input.n

  agent "code" {
    model        = "opus"
    prompt       = "Round ${round}."
    writes       = ["src/**"]
    idle_timeout = "10m"
  }

  exec "count" {
    after         = [agent.code]
    command       = ["wc"]
    output        = object({ lines = number })
    timeout       = "1m"
    allow_failure = true
  }
}

barrier "ready" {
  files   = ["src/*.go"]
  timeout = "3h"
}

call "save" {
  when   = input.n > 2
  source = "std/save"
  inputs = { path = "notes.md", text = "" }
}

exec "extra" {
  when    = input.n == 3
  command = ["true"]
}

pause "first" {
  when    = input.n == 1
  message = "First?"
}

pause "second" {
  when    = input.n == 1
  after   = [barrier.ready]
  message = "Second?"
}

output "ready" {
  value = barrier.ready.files
}
