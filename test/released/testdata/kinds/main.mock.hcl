mock "code" {
  reply {
    output = { words = 1 }
    usd    = 0.25
    write "hello.txt" {
      content = "Helo\n"
    }
  }
  reply {
    output = { words = 1 }
    usd    = 0.25
    write "hello.txt" {
      content = "Hello\n"
    }
  }
}

mock "qe" {
  reply {
    verdict = { grade = "D", findings = [{ severity = "blocker", title = "Hello is misspelt" }] }
  }
  reply {
    verdict = { grade = "A" }
  }
}

mock "sign.compose" {
  reply {
    text = "Regards"
  }
}
