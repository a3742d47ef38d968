plan "generated" {}

pause "start" {}

agent "planner" {
  wait_for = [pause.start]
  model    = "opus"
  prompt   = "Plan a greeting."
  output   = plan
}

pause "approve" {
  show = agent.planner.preview
}

call "work" {
  after    = [pause.approve]
  plan     = agent.planner.output
  models   = ["sonnet"]
  writes   = ["src/**"]
  commands = [["cat", "src/greeting.txt"]]

  budget {
    calls = 3
  }
}

output "seen" {
  value = try(call.work.outputs.seen, "")
}
