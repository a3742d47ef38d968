# The run is killed while item c waits: a and b have ended, and d has not begun.
plan "fanout" {}

fanout "items" {
  over     = ["a", "b", "c", "d"]
  parallel = 1

  agent "describe" {
    model  = "opus"
    prompt = "Describe ${each.value}."
  }

  exec "wait" {
    command    = ["sh", "-c", "if [ $0 = c ] && [ -e block ]; then rm block; sleep 60; fi", each.value]
    idempotent = true
    writes     = ["block"]
    after      = [agent.describe]
  }

  result = "${each.value}: ${agent.describe.text}"
}

output "described" {
  value = fanout.items.results
}
