plan "audit" {
  description = "Have one model list the risky files, and another inspect each."
}

agent "list" {
  model  = "sonnet"
  prompt = "List at most 8 files that handle untrusted input."
  output = list(string)
}

fanout "files" {
  over      = agent.list.output
  max_items = 8
  result    = agent.inspect.output

  agent "inspect" {
    model  = "codex"
    prompt = "Find the bugs in ${each.value}."
    output = list(object({ title = string, severity = enum("low", "high") }))
  }
}

output "serious" {
  value = [for bug in flatten(fanout.files.results) : bug.title if bug.severity == "high"]
}
