// Reads one JSON string a line, each a config, and prints what gcfg makes of it: its values, or null if it refuses.
package main

import (
	"encoding/json"
	"io"
	"log"
	"os"

	gcfg "gopkg.in/gcfg.v1"
)

// One field of each type that the providers' configs have.
type section struct {
	Text   string   `gcfg:"k"`
	Dashed string   `gcfg:"a-b"`
	Switch bool     `gcfg:"on"`
	List   []string `gcfg:"list"`
}

type config struct {
	Global section
	Sub    map[string]*section
}

func read(text string) (result *config) {
	// gcfg panics on some escapes that its scanner lets through.
	defer func() {
		if recover() != nil {
			result = nil
		}
	}()
	result = &config{Sub: map[string]*section{}}
	if gcfg.FatalOnly(gcfg.ReadStringInto(result, text)) != nil {
		return nil
	}
	return result
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var text string
		err := input.Decode(&text)
		if err == io.EOF {
			return
		}
		if err == nil {
			err = output.Encode(read(text))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
