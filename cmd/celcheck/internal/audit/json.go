package audit

import (
	"encoding/json"
	"fmt"
	"io"
)

// jsonFormat writes one document, a finding to a line, without holding the findings.
type jsonFormat struct{ started bool }

const jsonOpening = `{"findings": [`

func (j *jsonFormat) finding(out io.Writer, f Finding) {
	before := ","
	if !j.started {
		before, j.started = jsonOpening, true
	}
	encoded, _ := json.Marshal(f) // it has only strings and numbers
	fmt.Fprintf(out, "%s\n  %s", before, encoded)
}

func (j *jsonFormat) end(out io.Writer, s *summary) error {
	if !j.started {
		fmt.Fprint(out, jsonOpening)
	}
	encoded, err := json.MarshalIndent(s, "", "  ")
	fmt.Fprintf(out, "\n], \"summary\": %s}\n", encoded)
	return err
}
