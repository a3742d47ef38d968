mock "code" {
  reply {
    text = "Added the count."
    edit "page.html" {
      old = "</h1>"
      new = "</h1>\n<p>{{count .}} entries</p>"
    }
  }
  reply {
    text = "The log says that there is no function count; it is len."
    edit "page.html" {
      old = "{{count .}}"
      new = "{{len .}}"
    }
  }
}
