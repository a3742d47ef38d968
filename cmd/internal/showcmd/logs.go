package showcmd

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// The parts that --part picks from.
const (
	partPrompt     = "prompt"
	partLog        = "log"        // all that the backend printed
	partTranscript = "transcript" // the log, made readable
	partReply      = "reply"
	partStdout     = "stdout"
	partStderr     = "stderr"
	partDiff       = "diff"
	partPlan       = "plan" // that a planner wrote and the run admitted
)

var parts = []string{partPrompt, partTranscript, partLog, partReply, partStdout, partStderr, partDiff, partPlan}

// A logFile is one part of one try.
type logFile struct {
	stage      ir.Address
	try        int
	part, path string
	protocol   string // of a transcript's backend
}

// logFiles returns those of a stage's files that the flags ask for, in the order
// in which they were written.
func (s *show) logFiles(v *run.View, stage *run.Stage) (files []logFile, err error) {
	archive, ok := s.host.(Archive)
	if !ok || stage.Tries == 0 {
		return nil, nil
	}
	try := s.try
	if try == 0 && s.part != "" && !s.follow {
		try = stage.Tries
	}
	logs, err := archive.Logs(s.id, stage.Address)
	for _, log := range logs {
		paths := map[string]string{
			partPrompt: log.Prompt, partLog: log.Stream, partReply: log.Reply,
			partStdout: log.Stdout, partStderr: log.Stderr,
		}
		protocol := protocolOf(v, stage, log.Try)
		readable := s.format == formatText && !v.Settings.Mocked && local.NewTranscript(protocol, io.Discard) != nil
		if s.part == partTranscript || s.part == "" && readable {
			paths[partTranscript] = log.Stream
			delete(paths, partLog)
		}
		for _, part := range parts {
			if paths[part] != "" && (try == 0 || try == log.Try) && (s.part == "" || s.part == part) {
				files = append(files, logFile{stage.Address, log.Try, part, paths[part], protocol})
			}
		}
	}
	return files, err
}

// protocolOf returns the protocol by which a stage made one of its calls, or "".
func protocolOf(v *run.View, stage *run.Stage, try int) string {
	if v.Program == nil || try < 1 || try > len(stage.Attempts) {
		return ""
	}
	name, _, _ := strings.Cut(stage.Attempts[try-1].Route, ":")
	if b := v.Program.Backend(name); b != nil {
		return b.Protocol
	}
	return ""
}

func (s *show) checkTry(stages []*run.Stage) error {
	lastTry := slices.MaxFunc(stages, func(a, b *run.Stage) int { return a.Tries - b.Tries }).Tries
	if s.try > lastTry {
		return cli.Usagef("there is no try %d: %s has had %s", s.try, s.pattern, humanize.Plural(lastTry, "attempt"))
	}
	return nil
}

// writePart prints one part of each instance, with nothing else if there is only one.
func (s *show) writePart(w io.Writer, v *run.View, stages []*run.Stage) error {
	if s.part == partPlan {
		return s.writeGenerated(w, stages)
	}
	archive, ok := s.host.(Archive)
	if !ok {
		return cli.Usagef("--part reads files that are not on this machine")
	}
	p := &logPrinter{w: w, escape: s.file == "" && cli.IsTerminal(s.Out), headings: len(stages) > 1}
	if s.part == partDiff {
		return s.writeDiffs(p, archive, stages)
	}
	if err := s.checkTry(stages); err != nil {
		return err
	}
	for _, stage := range stages {
		files, err := s.logFiles(v, stage)
		if err != nil {
			return err
		}
		if len(files) == 0 && len(stages) == 1 {
			say(s.Err, fmt.Sprintf("%s %s has no %s", stage.Kind, stage.Address, s.part))
		}
		for _, file := range files {
			if err := p.printWhole(file); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *show) writeDiffs(p *logPrinter, archive Archive, stages []*run.Stage) error {
	if stages == nil {
		stages = []*run.Stage{{}} // the empty address is the whole run
	}
	printed := false
	for _, stage := range stages {
		work, err := archive.Work(s.cmd.Context(), s.id, stage.Address)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(work.Texts)) {
			if !strings.HasPrefix(work.Texts[name], "diff --git ") {
				continue // a reply that a review was given
			}
			printed = true
			p.begin(fmt.Sprintf("%s: %s", stage.Address, name))
			if _, err := p.copy(strings.NewReader(work.Texts[name])); err != nil {
				return err
			}
		}
	}
	if !printed && s.pattern != "" {
		say(s.Err, fmt.Sprintf("%s has no diff of its own; name a workspace, an apply, a review or a stage that writes", s.pattern))
	}
	return nil
}

// A logPrinter copies files of any size. Of a file that it has printed before, it
// prints only what has been appended since.
type logPrinter struct {
	w                io.Writer
	escape, headings bool

	printed     map[string]int64          // bytes, by path
	transcripts map[string]io.WriteCloser // by path; nil for a log that is plain text
	heading     string                    // the last
	lineOpen    bool
}

func (p *logPrinter) print(file logFile) error {
	f, err := os.Open(file.path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	done := p.printed[file.path]
	if err != nil || info.Size() <= done {
		return err
	}
	p.begin(fmt.Sprintf("%s, try %d: %s", file.stage, file.try, file.part))
	if p.printed == nil {
		p.printed = map[string]int64{}
		p.transcripts = map[string]io.WriteCloser{}
	}
	if file.part == partTranscript && done == 0 {
		p.transcripts[file.path] = local.NewTranscript(file.protocol, p)
	}
	appended := io.NewSectionReader(f, done, info.Size()-done)
	var n int64
	if transcript := p.transcripts[file.path]; transcript != nil {
		n, err = io.Copy(transcript, appended)
	} else {
		n, err = p.copy(appended)
	}
	p.printed[file.path] += n
	return err
}

// printWhole prints a file that will not be printed again.
func (p *logPrinter) printWhole(file logFile) error {
	err := p.print(file)
	if transcript := p.transcripts[file.path]; transcript != nil && err == nil {
		return transcript.Close()
	}
	return err
}

// Write prints a piece of a transcript.
func (p *logPrinter) Write(text []byte) (int, error) {
	n, err := p.copy(bytes.NewReader(text))
	return int(n), err
}

func (p *logPrinter) begin(heading string) {
	if p.headings && heading != p.heading {
		p.endLine()
		fmt.Fprintf(p.w, "\n--- %s\n", safetext.Line(heading))
		p.heading = heading
	}
}

func (p *logPrinter) endLine() {
	if p.lineOpen {
		fmt.Fprintln(p.w)
		p.lineOpen = false
	}
}

// copy returns how many bytes it read.
func (p *logPrinter) copy(r io.Reader) (n int64, err error) {
	pieces := bufio.NewScanner(r)
	pieces.Split(splitPieces)
	for pieces.Scan() {
		text := pieces.Text()
		n += int64(len(text))
		if p.escape {
			text = safetext.Block(text)
		}
		if text != "" {
			p.lineOpen = !strings.HasSuffix(text, "\n")
		}
		if _, err := io.WriteString(p.w, text); err != nil {
			return n, err
		}
	}
	return n, pieces.Err()
}

// splitPieces cuts a stream into pieces that can be escaped one by one: after a
// line or, in a very long one, between two characters.
func splitPieces(data []byte, atEOF bool) (advance int, piece []byte, err error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if atEOF {
		end = len(data)
	} else if end == 0 && len(data) >= bufio.MaxScanTokenSize/2 {
		end = len(data) - 1
		for end > len(data)-utf8.UTFMax && !utf8.RuneStart(data[end]) {
			end--
		}
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
