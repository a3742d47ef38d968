package runcmd

import (
	"bufio"
	"context"
	"fmt"
	"strings"
	"sync"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/internal/values"
	"dzplan/runtime/run"
)

// A console shares stderr between progress and questions.
type console struct {
	cli.Streams

	mu       sync.Mutex
	asking   bool
	buffered strings.Builder // lines printed during a question, which would overwrite the answer

	input   *bufio.Reader
	reading chan readResult // the read under way, which outlives a withdrawn question
}

type readResult struct {
	line string
	err  error
}

// print writes one or more lines, escaped for a terminal.
func (c *console) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.Err
	if c.asking {
		w = &c.buffered
	}
	fmt.Fprintln(w, safetext.Block(text))
}

func (c *console) setAsking(asking bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asking = asking
	fmt.Fprint(c.Err, c.buffered.String())
	c.buffered.Reset()
}

// ask repeats a question until the answer has the right type or the input ends.
func (c *console) ask(ctx context.Context, question run.Hold) (string, error) {
	c.setAsking(true)
	defer c.setAsking(false)
	if !question.IsComment {
		text := humanize.Join("\n\n", humanize.Shown(question), humanize.Question(question))
		fmt.Fprintf(c.Err, "\n%s\n", safetext.Block(text))
	}
	label, hint := humanize.Prompt(question)
	for {
		fmt.Fprint(c.Err, safetext.Line(fmt.Sprintf("%s [%s; Ctrl-D for later]: ", label, hint)))
		answer, err := c.readLine(ctx)
		if err != nil {
			fmt.Fprintln(c.Err)
			return "", err
		}
		_, err = values.ParseArg(question.Answer, answer)
		if err == nil {
			return answer, nil
		}
		fmt.Fprintln(c.Err, safetext.Line(err.Error()))
	}
}

func (c *console) readLine(ctx context.Context) (string, error) {
	if c.input == nil {
		c.input = bufio.NewReader(c.In)
	}
	select {
	case <-c.reading: // typed for a question that had been withdrawn
		c.reading = nil
	default:
	}
	if c.reading == nil {
		c.reading = make(chan readResult, 1)
		go func(read chan<- readResult) {
			line, err := c.input.ReadString('\n')
			read <- readResult{strings.TrimRight(line, "\r\n"), err}
		}(c.reading)
	}
	select {
	case got := <-c.reading:
		c.reading = nil
		return got.line, got.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
