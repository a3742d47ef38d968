// E2e signs the guest book on $PORT and checks the page. With -ready it only tries to connect.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
)

func main() {
	log.SetFlags(0)
	ready := flag.Bool("ready", false, "only test that the server accepts connections")
	flag.Parse()
	address := "127.0.0.1:" + os.Getenv("PORT")
	test := signAndCount
	if *ready {
		test = connect
	}
	if err := test(address); err != nil {
		log.Fatal(err)
	}
}

func connect(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func signAndCount(address string) error {
	response, err := http.PostForm("http://"+address, url.Values{"entry": {"<b>Hello</b>"}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	page := string(body)
	count := fmt.Sprint(strings.Count(page, "<li>"), " entries")
	for _, want := range []string{"Ada was here", "&lt;b&gt;Hello", count} {
		if !strings.Contains(page, want) {
			return fmt.Errorf("FAIL: the page (%s) lacks %q:\n%s", response.Status, want, page)
		}
	}
	return nil
}
