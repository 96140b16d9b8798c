package status

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/celgate/celgate/server/store"
)

const hidden = "********"

var (
	secretName     = regexp.MustCompile(`(?i)token|secret|passw|credential|key`)
	fileName       = regexp.MustCompile(`(?i)[-_]file$`)
	urlCredentials = regexp.MustCompile(`://[^\s]*@`)
)

// Config is how a replica was started, as JSON that is safe to show.
type Config struct {
	Args, Env, Hash string
}

// NewConfig takes the arguments and the environment. It writes --flag=value as two arguments, so that both spellings hash alike.
func NewConfig(arguments, environment []string) Config {
	args := []string{}
	for _, argument := range arguments {
		if flag, value, joined := strings.Cut(argument, "="); joined && strings.HasPrefix(flag, "-") {
			args = append(args, flag, shown(flag, value))
		} else if last := len(args) - 1; last >= 0 && strings.HasPrefix(args[last], "-") && !strings.HasPrefix(argument, "--") {
			args = append(args, shown(args[last], argument))
		} else {
			args = append(args, shown("", argument))
		}
	}
	env := map[string]string{}
	for _, variable := range environment {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "CELGATE_") {
			env[name] = shown(name, value)
		}
	}
	c := Config{Args: toJSON(args), Env: toJSON(env)}
	c.Hash = store.Hash([]byte(c.Args + c.Env))
	return c
}

// shown hides a value whose name suggests a secret, unless it is only the path of one.
func shown(name, value string) string {
	if secretName.MatchString(name) && !fileName.MatchString(name) {
		return hidden
	}
	return urlCredentials.ReplaceAllString(value, "://"+hidden+"@")
}

func toJSON(value any) string {
	text, _ := json.Marshal(value) // It is given only strings and collections of them.
	return string(text)
}
