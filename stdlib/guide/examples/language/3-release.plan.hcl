plan "release" {
  description = "Make a change with a built-in plan, and push once a person agrees."
}

input "task" {}

call "change" {
  source = "std/converge"
  inputs = { task = input.task, test = "make test" }
}

pause "agree" {
  message = "Push this? ${call.change.outputs.result.summary}"
}

exec "push" {
  after   = [pause.agree]
  command = ["./push.sh"]
  tags    = ["ship"]
}

invariant "a_person_agrees" {
  rule = "every exec[tag=ship] after pause"
}
