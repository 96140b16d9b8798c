package report

import (
	"encoding/xml"
	"fmt"
	"io"

	"github.com/celgate/celgate/policies"
)

// TestCase is one row of a JUnit report. Its file names its suite.
type TestCase struct {
	Name     string
	Position policies.Position
	// Failure is empty when the case passed. Errored means that it had no answer.
	Failure, Details string
	Errored          bool
}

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

// JUnit writes the XML that CI systems show as test results.
func JUnit(out io.Writer, cases []TestCase) error {
	var report junitReport
	var suite *junitSuite
	for _, c := range cases {
		if suite == nil || suite.Name != c.Position.File {
			suite = &junitSuite{Name: c.Position.File}
			report.Suites = append(report.Suites, suite)
		}
		row := junitCase{Name: c.Name, Class: suite.Name, File: suite.Name, Line: c.Position.Line}
		if problem := (&junitProblem{c.Failure, c.Details}); c.Errored {
			row.Error = problem
		} else if c.Failure != "" {
			row.Failure = problem
		}
		suite.Cases = append(suite.Cases, row)
		suite.add(row)
		report.add(row)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, text)
	}
	return err
}
