command "seed" {}
command "tidy" {}

mock "code" {
  reply {
    write "page.html" { content = "new" }
  }
}

test "the coder sees the server's log after a failed check" {
  command "web" { stdout = "no function count" }
  command "e2e" {
    result {
      exit_code = 1
      stdout    = "FAIL"
    }
    result { exit_code = 0 }
  }
  stage "repair[2].code" { prompt = contains("127.0.0.1:8001", "no function count") }
  stage "tidy" { runs = 1 }
  expect { outputs = { rounds = 2 } }
}

test "a server that does not start costs no call" {
  command "web" { exit_code = 1 }
  stage "tidy" { runs = 1 }
  expect {
    reason = "service-failed"
    calls  = 0
  }
}
