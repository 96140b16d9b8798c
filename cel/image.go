package cel

import (
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/go-containerregistry/pkg/name"
)

var imageType = types.NewOpaqueType("celgate.Image")

// image is a parsed reference. It is read by the library that Kyverno uses, so nginx is index.docker.io/library/nginx:latest.
type image struct {
	opaque
	registry, repository, identifier, tag, digest string
}

func (i image) Equal(other ref.Val) ref.Val { return types.Bool(other == i) }

func (i image) Value() any {
	return i.registry + "/" + i.repository + strings.TrimSuffix(":"+i.tag, ":") + strings.TrimSuffix("@"+i.digest, "@")
}

func parseImage(text string) ref.Val {
	parsed, err := name.ParseReference(text)
	if err != nil {
		return types.WrapErr(err)
	}
	i := image{opaque: opaque{imageType}, registry: parsed.Context().RegistryStr(), repository: parsed.Context().RepositoryStr(), identifier: parsed.Identifier()}
	tagged, digest, pinned := strings.Cut(text, "@")
	if !pinned {
		i.tag = parsed.Identifier()
		return i
	}
	// The library drops a tag that stands before a digest.
	_, i.tag, _ = strings.Cut(tagged[strings.LastIndexByte(tagged, '/')+1:], ":")
	i.digest = digest
	return i
}

func imageFunctions() []extension {
	method := func(name string, result *types.Type, description string, read func(image) ref.Val) extension {
		return extension{
			name: name, description: description, method: true, args: []*types.Type{imageType}, result: result,
			call: func(args ...ref.Val) ref.Val { return read(args[0].(image)) }, price: func([]ref.Val, ref.Val) uint64 { return 1 },
		}
	}
	const parses = "Parses an image reference. It is an error if the text is none."
	return []extension{
		ofText("image", imageType, parseImage).described(parses),
		ofText("parseImageReference", imageType, parseImage).described(parses),
		ofText("isImage", types.BoolType, func(text string) ref.Val { return types.Bool(!isError(parseImage(text))) }).described("Tells whether a text is an image reference."),
		method("registry", types.StringType, "Gives the image's registry, which is index.docker.io by default.", func(i image) ref.Val { return types.String(i.registry) }),
		method("repository", types.StringType, "Gives the image's path within its registry.", func(i image) ref.Val { return types.String(i.repository) }),
		method("identifier", types.StringType, "Gives the image's digest, or else its tag.", func(i image) ref.Val { return types.String(i.identifier) }),
		method("tag", types.StringType, "Gives the image's tag, which is latest if it has neither tag nor digest.", func(i image) ref.Val { return types.String(i.tag) }),
		method("digest", types.StringType, "Gives the image's digest, or an empty string.", func(i image) ref.Val { return types.String(i.digest) }),
		method("containsDigest", types.BoolType, "Tells whether the image has a digest.", func(i image) ref.Val { return types.Bool(i.digest != "") }),
	}
}
