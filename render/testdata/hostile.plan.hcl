plan "end" {
  description = "\"]; } </b><script>alert(1)</script> \\N \\G &amp; `x` %%{init: {}}%% \u001b[31m \u202e ]]> -->"
}

backend "odd" {
  family  = "a\"b<i>&"
  command = ["odd"]
}

loop "subgraph" {
  max         = 1
  description = "\" href=\"javascript:alert(1)\\"

  agent "graph" {
    model       = "odd:a]b\"c|d"
    prompt      = "x"
    description = "</title><script>alert(1)</script>\nsecond line \\"
    writes      = ["{a,b}/[c]*<d>"]
  }
}

pause "click" {
  message = "direction TB \"] --> x[\"<img src=x>"
  after   = [loop.subgraph]
}

exec "end" {
  command = ["echo", "\\N \\G &lt; #35; `a` **b** \\"]
  when    = pause.click.ok && run.id != "|\"<>\\"
}

exec "node" {
  command = ["é日本語", "%% style s0 fill:red;"]
}

notify "end" {
  on      = ["paused", "failed"]
  command = ["tell", "\"] --> y[\"<img src=y> \u001b[2J"]
}
