package main

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
)

const (
	begin = "ccmctl-begin\n"
	end   = "\nccmctl-end\n"
)

// A word of the call. None of those here has a quote or a backslash in it.
var word = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
func decode(text string) string { return string(must(base64.StdEncoding.DecodeString(text))) }

// The two requests of src/host/session.rs.
var (
	ping    = regexp.MustCompile(`^printf '(\n\w+\n)'\n$`)
	request = regexp.MustCompile(`^'(\n\w+\n)%s`)
)

// converse answers a session's requests, or else the one script that a login brings.
func (h *host) converse(input *bufio.Reader, output io.Writer) {
	var text strings.Builder
	for {
		line, err := input.ReadString('\n')
		text.WriteString(line)
		if err != nil && text.Len() > 0 {
			io.WriteString(output, h.run(text.String()))
		}
		if err != nil {
			return
		} else if line == "'\n" && ping.MatchString(text.String()) {
			io.WriteString(output, ping.FindStringSubmatch(text.String())[1])
			text.Reset()
		} else if strings.HasSuffix(line, "$? \"$errors\"\n") {
			script, rest, _ := strings.Cut(text.String(), "} 3>&1; printf ")
			mark := request.FindStringSubmatch(rest)[1]
			io.WriteString(output, h.run(strings.ReplaceAll(script, `'\''`, "'"))+mark+"0"+mark+mark)
			text.Reset()
		}
	}
}

// run answers the one call at the end of a script, as the function of src/host/shell would.
func (h *host) run(script string) string {
	_, call, _ := strings.Cut(script, "printf '"+begin+"'; ")
	call, _, _ = strings.Cut(call, "; printf '"+end)
	words := word.FindAllString(call, -1)
	for index := range words {
		words[index] = strings.NewReplacer(`'`, "", `"`, "").Replace(words[index])
	}
	if words[0] == "writing" {
		words = words[6:]
	}
	h.Lock()
	defer h.Unlock()
	return begin + must(h.call(words[0], words[1:])) + end
}

func (h *host) call(function string, args []string) (answer string, err error) {
	switch function {
	case "machine":
		answer = fmt.Sprintf("Hostname=%s\nkubelet.FragmentPath=%s\nkubelet.DropInPaths=%s\n", h.name, unit, dropIn)
	case "try_timer":
	case "free_kilobytes":
		answer = "1000000"
	case "read_file":
		if text, exists := h.files[args[0]]; exists {
			answer = "+" + encode(text)
		}
	case "list_folder":
		for path := range h.files {
			if strings.HasPrefix(path, args[0]+"/") {
				answer += path + "\x00"
			}
		}
	case "processes":
		for _, p := range h.processes {
			answer += fmt.Sprintf("%d %s %s\n", p.id, encode(strings.Join(p.words, "\x00")+"\x00"), p.container)
		}
	case "containers":
		for uid, id := range h.pods {
			// Its sandbox, and its container.
			answer += fmt.Sprintf("pod%s/f%s\npod%s/%s\n", uid, id[1:], uid, id)
		}
	case "backups":
		for _, b := range h.backups {
			armed := map[bool]string{true: "yes", false: "no"}[b.armed]
			answer += fmt.Sprintln(b.about, armed, "no", encode(b.path), encode(b.original), encode(b.edited))
		}
	case "replace_file":
		err = h.replace(&backup{path: args[1], about: args[2], original: decode(args[3]), edited: decode(args[4]), armed: true})
	case "confirm_files":
		for _, b := range h.backups {
			b.armed = false
		}
	case "restart_unit":
		h.startKubelet()
		time.AfterFunc(restartTime, h.reportReady)
		answer = now(time.RFC3339Nano)
	default:
		err = fmt.Errorf("the stand-in has no function %s", function)
	}
	return answer, err
}

func (h *host) replace(edit *backup) error {
	if h.files[edit.path] != edit.original {
		return fmt.Errorf("%s changed after it was read", edit.path)
	}
	h.files[edit.path], h.backups = edit.edited, append(h.backups, edit)
	if name, isManifest := strings.CutPrefix(edit.path, manifests); isManifest {
		time.AfterFunc(restartTime, func() {
			h.Lock()
			defer h.Unlock()
			h.startStaticPod(strings.TrimSuffix(name, ".yaml"))
		})
	}
	return nil
}
