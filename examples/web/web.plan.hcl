plan "web" {
  description = "Changes a page of a running web app until an end-to-end check passes."
}

input "task" {
  default = "Under the heading, show how many entries there are, as in \"3 entries\"."
}

input "coder" {
  default = "sonnet"
}

exec "seed" {
  description = "Creates the app's data"
  command     = shell("mkdir -p .data && cp seed.txt .data/entries.txt")
  idempotent  = true
}

finally "tidy" {
  description = "Removes the app's data"
  command     = ["rm", "-rf", ".data"]
  undoes      = [exec.seed]
}

service "web" {
  after   = [exec.seed]
  command = ["go", "run", "."]
  ready   = ["go", "run", "./e2e", "-ready"]
}

loop "repair" {
  max   = 3
  until = check.e2e.ok

  state "failure" {
    initial = ""
    next    = check.e2e.log
  }

  agent "code" {
    model  = input.coder
    writes = ["page.html"]
    prompt = <<-EOT
      ${input.task}
      The app is running at http://127.0.0.1:${service.web.port}/ and reads page.html for each request.
      %{if state.failure != ""}
      The end-to-end check failed:
      ${state.failure}
      The server's log:
      ${service.web.log}
      %{endif}
    EOT
  }

  check "e2e" {
    after   = [agent.code]
    command = ["go", "run", "./e2e"]
    env     = { PORT = service.web.port }
  }
}

notify "log" {
  on      = ["paused", "failed", "completed", "interrupted"]
  command = ["./notify.sh"]
}

output "rounds" {
  value = loop.repair.rounds
}
