package cel

import (
	celgo "github.com/google/cel-go/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// program builds what kube-apiserver would run: cel-go's interpreter with exact cost tracking.
func (c *checker) program(source string, variables []Variable) (celgo.Program, error) {
	checked, issues := c.check(source, variables)
	if issues != nil {
		return nil, issues.Err()
	}
	c.turn.Lock() // planning looks up the fields of `variables`
	defer c.turn.Unlock()
	return c.env.Program(checked, celgo.InterruptCheckFrequency(celconfig.CheckFrequency))
}
