package cel

import (
	"cmp"
	"crypto/md5"  //nolint:gosec // policies compare digests that other tools made
	"crypto/sha1" //nolint:gosec // as above
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"regexp"
	"slices"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/environment"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/cel/values"
)

// extension is one overload of a function that Kubernetes lacks. The names are Kyverno's, so that its policies carry over.
type extension struct {
	name, description string
	method            bool
	args              []*types.Type
	result            *types.Type
	call              func(args ...ref.Val) ref.Val
	price             price
}

func (e extension) overload() string { return fmt.Sprintf("celgate_%s_%d", e.name, len(e.args)) }

func (e extension) described(description string) extension {
	e.description = description
	return e
}

var extensions = slices.Concat(lookupFunctions(), imageFunctions(), textFunctions())

func extensionPrice(overload string) price {
	if !strings.HasPrefix(overload, "celgate_") {
		return nil
	}
	return extensions[slices.IndexFunc(extensions, func(e extension) bool { return e.overload() == overload })].price
}

// extend declares the extensions, and has cel-go's cost tracker charge what the meter does.
func extend(options *environment.VersionedOptions) {
	options.EnvOptions = append(options.EnvOptions, celgo.Variable(ResourceVarName, resourceType), celgo.ASTValidators(constantLookups{}))
	for _, e := range extensions {
		declare := celgo.Overload
		if e.method {
			declare = celgo.MemberOverload
		}
		parts := []celgo.FunctionOpt{declare(e.overload(), e.args, e.result, celgo.FunctionBinding(e.call))}
		if e.description != "" {
			parts = append(parts, celgo.FunctionDocs(e.description))
		}
		options.EnvOptions = append(options.EnvOptions, celgo.Function(e.name, parts...))
		options.ProgramOptions = append(options.ProgramOptions, celgo.CostTrackerOptions(
			interpreter.OverloadCostTracker(e.overload(), func(args []ref.Val, result ref.Val) *uint64 { return new(e.price(args, result)) })))
	}
}

// ofText is a function of one string, whose price is that of reading it.
func ofText(name string, result *types.Type, call func(string) ref.Val) extension {
	return extension{
		name: name, args: []*types.Type{types.StringType}, result: result,
		call:  func(args ...ref.Val) ref.Val { return call(text(args, 0)) },
		price: func(args []ref.Val, _ ref.Val) uint64 { return 1 + traversal(size(args[0])) },
	}
}

// toText is a function of one value, whose price is that of writing its result.
func toText(name string, arg *types.Type, call func(args ...ref.Val) ref.Val) extension {
	price := func(_ []ref.Val, result ref.Val) uint64 { return 1 + traversal(size(result)) }
	return extension{name: name, args: []*types.Type{arg}, result: types.StringType, call: call, price: price}
}

func textFunctions() (all []extension) {
	for _, name := range []string{"parseServiceAccount", "user.parseServiceAccount"} {
		all = append(all, ofText(name, types.NewMapType(types.StringType, types.StringType), parseServiceAccount).
			described("Gives the Namespace and the Name in a user's name. Both are empty unless it is a service account's."))
	}
	for name, start := range map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New} {
		sum := func(text string) ref.Val {
			h := start()
			h.Write([]byte(text))
			return types.String(hex.EncodeToString(h.Sum(nil)))
		}
		const description = "Gives the digest of a string, in hexadecimal."
		all = append(all, ofText(name, types.StringType, sum).described(description), ofText("hash."+name, types.StringType, sum).described(description))
	}
	return append(all,
		ofText("json.unmarshal", types.DynType, unmarshalJSON).described("Parses JSON."),
		toText("json.marshal", types.DynType, marshalJSON).described("Writes a value as JSON, with its keys in order."),
		ofText("yaml.parse", types.DynType, parseYAML).described("Parses YAML."),
		extension{
			name: "regex.replace", args: []*types.Type{types.StringType, types.StringType, types.StringType}, result: types.StringType, call: replaceMatches,
			description: `Replaces each match of a regular expression in a text. In the replacement, \1 is the first group.`,
			price: func(args []ref.Val, result ref.Val) uint64 {
				return (1+traversal(size(args[0])))*(1+size(args[1])/4) + traversal(size(result))
			},
		},
		ofText("base64.decode", types.BytesType, decodeBase64).described("Decodes base64, with or without padding."),
		toText("base64.encode", types.BytesType, encodeBase64).described("Encodes bytes in base64."),
	)
}

func parseServiceAccount(user string) ref.Val {
	rest, isAccount := strings.CutPrefix(user, "system:serviceaccount:")
	namespace, name, whole := strings.Cut(rest, ":")
	if !isAccount || !whole {
		namespace, name = "", ""
	}
	return values.Shared(map[string]any{"Namespace": namespace, "Name": name})
}

func unmarshalJSON(text string) ref.Val {
	v, err := values.FromJSON(text)
	if err != nil {
		return types.WrapErr(err)
	}
	return v
}

func parseYAML(text string) ref.Val {
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return types.WrapErr(err)
	}
	return unmarshalJSON(string(converted))
}

// groupEscapes are the parts of a replacement that CEL and Go write differently.
var groupEscapes = regexp.MustCompile(`\\[\d\\]|\$`)

// maxReplaced bounds the result of regex.replace, which is charged only once it has been built.
const maxReplaced = 16 << 20

func replaceMatches(args ...ref.Val) ref.Val {
	pattern := patterns.get(text(args, 1))
	if pattern == nil { // It is malformed, or too large to keep.
		var err error
		if pattern, err = regexp.Compile(text(args, 1)); err != nil {
			return types.WrapErr(err)
		}
	}
	source, replacement := text(args, 0), text(args, 2)
	if (len(source)+1)*len(replacement) > maxReplaced && (len(pattern.FindAllStringIndex(source, -1))*len(replacement)+len(source)*strings.Count(replacement, `\`)) > maxReplaced {
		return types.NewErr("the result of regex.replace could pass %d bytes", maxReplaced)
	}
	return types.String(pattern.ReplaceAllString(source, groupEscapes.ReplaceAllStringFunc(replacement, func(escape string) string {
		return cmp.Or(map[string]string{"$": "$$", `\\`: `\`}[escape], "${"+escape[1:]+"}")
	})))
}

func marshalJSON(args ...ref.Val) ref.Val {
	content, err := values.JSON(args[0])
	var encoded []byte
	if err == nil {
		encoded, err = json.Marshal(content)
	}
	if err != nil {
		return types.NewErr("the value cannot be written as JSON: %v", err)
	}
	return types.String(encoded)
}

func decodeBase64(text string) ref.Val {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Bytes(decoded)
}

func encodeBase64(args ...ref.Val) ref.Val {
	return types.String(base64.StdEncoding.EncodeToString(args[0].(types.Bytes)))
}
