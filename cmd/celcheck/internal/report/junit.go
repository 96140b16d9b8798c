package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"

	"github.com/celgate/celgate/policies"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

func (n *junitCounts) add(c junitCase) {
	n.Tests++
	if c.Error != nil {
		n.Errors++
	} else if c.Failure != nil {
		n.Failures++
	}
}

// junitWriter writes the XML that CI systems show as test results. Each file is a suite.
type junitWriter struct {
	out    io.Writer
	report junitReport
}

func (w *junitWriter) Add(r Result) {
	if r.Name == "" {
		return
	}
	row := junitCase{Name: r.Name, Class: r.Position.File, File: r.Position.File, Line: r.Position.Line}
	if first := slices.IndexFunc(r.Findings, func(f policies.Finding) bool { return f.Severity == policies.Error }); first >= 0 {
		row.Failure = &junitProblem{r.Findings[first].Message, r.details().Plain()}
	}
	if r.Unanswered {
		row.Error, row.Failure = row.Failure, nil
	}
	suites := &w.report.Suites
	if len(*suites) == 0 || (*suites)[len(*suites)-1].Name != row.File {
		*suites = append(*suites, &junitSuite{Name: row.File})
	}
	suite := (*suites)[len(*suites)-1]
	suite.Cases = append(suite.Cases, row)
	suite.add(row)
	w.report.add(row)
}

func (w *junitWriter) Close(Summary) error {
	text, err := xml.MarshalIndent(w.report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w.out, "%s%s\n", xml.Header, text)
	}
	return err
}
