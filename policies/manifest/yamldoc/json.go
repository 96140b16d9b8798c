package yamldoc

import (
	"encoding/json"
	"strings"
)

type jsonParser struct {
	*tree
	decoder *json.Decoder
}

// parseJSON needs a text that is valid JSON.
func (t *tree) parseJSON() (*Node, *Error) {
	p := jsonParser{t, json.NewDecoder(strings.NewReader(t.text))}
	p.decoder.UseNumber()
	return p.value()
}

func (p jsonParser) token() (token json.Token, offset int) {
	offset = len(p.text) - len(strings.TrimLeft(p.text[p.decoder.InputOffset():], " \t\r\n,:"))
	token, _ = p.decoder.Token() // This cannot fail on valid JSON.
	return token, offset
}

func (p jsonParser) value() (*Node, *Error) {
	token, offset := p.token()
	switch token {
	case json.Delim('{'):
		return p.object(offset)
	case json.Delim('['):
		return p.array(offset)
	}
	n := p.node(Scalar, offset)
	n.Scalar = token
	if digits, ok := token.(json.Number); ok {
		if whole, err := digits.Int64(); err == nil {
			n.Scalar = whole
		} else if fraction, err := digits.Float64(); err == nil {
			n.Scalar = number(fraction)
		} else {
			return nil, errorAt(offset, "the number is out of range")
		}
	}
	return n, nil
}

func (p jsonParser) object(offset int) (*Node, *Error) {
	m := p.mapping(offset, 0)
	for p.decoder.More() {
		token, keyOffset := p.token()
		key := token.(string)
		value, err := p.within(pathStep{key: key}, p.value)
		if err != nil {
			return nil, err
		}
		m.write(Field{key, keyOffset, value})
	}
	p.token()
	return m.Node, nil
}

func (p jsonParser) array(offset int) (*Node, *Error) {
	n := p.node(Sequence, offset)
	for p.decoder.More() {
		item, err := p.within(pathStep{index: len(n.Items), isIndex: true}, p.value)
		if err != nil {
			return nil, err
		}
		n.Items = append(n.Items, item)
	}
	p.token()
	return n, nil
}
