package migrate

import (
	"slices"
	"strings"
)

// step is an operation of a JSON patch, with the condition and the loops that it is made under.
type step struct {
	loops []stepLoop
	when  expr
	patch expr
	// path is the code of the patch's path.
	path string
	// repeatable is set when doing it once is the same as doing it many times.
	repeatable bool
	// makesParent is set when it only adds an empty map or list, and inserts when it moves the items of a list.
	makesParent, inserts bool
	// firstWins is set when it writes only what is not there yet.
	firstWins bool
}

type stepLoop struct {
	list, where expr
	index, item string
	reversed    bool
}

// pointer is a JSON pointer, each of whose tokens is a string.
type pointer []value

func (p pointer) to(token value) pointer { return append(slices.Clip(p), token) }

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (t *translator) pointerCode(p pointer) expr {
	var parts []expr
	known := ""
	for _, token := range p {
		known += "/"
		if text, isKnown := token.text(); isKnown {
			known += pointerEscapes.Replace(text)
			continue
		}
		code := t.code(t.asText(token))
		if token.types != numberType {
			code = call("jsonpatch.escapeKey", code)
		}
		parts, known = append(parts, quote(known), code), ""
	}
	if known != "" || parts == nil {
		parts = append(parts, quote(known))
	}
	return sum(parts...)
}

// patchStep makes a step. more is the field value or from, or nothing.
func (t *translator) patchStep(when expr, op string, path pointer, more ...string) step {
	fields := append([]string{"op: " + quote(op).text, "path: " + t.pointerCode(path).text}, more...)
	return step{when: when, path: t.pointerCode(path).text, patch: atom("JSONPatch{" + strings.Join(fields, ", ") + "}")}
}

func (t *translator) add(when expr, path pointer, v value) step {
	return t.patchStep(when, "add", path, "value: "+t.codeOrNull(v).within(disjunction))
}

// makeParent adds an empty map or list where a value is missing.
func (t *translator) makeParent(v value, path pointer, empty any) step {
	s := t.add(not(v.present), path, constant(empty))
	s.repeatable, s.makesParent = true, true
	return s
}

func under(condition expr, steps []step) []step {
	return each(steps, func(s step) step {
		s.when = and(condition, s.when)
		return s
	})
}

// inLoop repeats steps for each item of a list. A step that is the same for all is made once, if any item calls for it.
func inLoop(l stepLoop, steps []step) []step {
	return each(steps, func(s step) step {
		readsItem := mentions(s.patch.text, l.index, l.item) || slices.ContainsFunc(s.loops, func(inner stepLoop) bool {
			return mentions(inner.list.text, l.index, l.item)
		})
		if readsItem || !s.repeatable {
			s.loops = append([]stepLoop{l}, s.loops...)
			return s
		}
		own, rest := l.where, always
		for _, condition := range slices.Concat(each(s.loops, func(inner stepLoop) expr { return inner.where }), s.when.parts(conjunction)) {
			if mentions(condition.text, l.index, l.item) {
				own = and(own, condition)
			} else {
				rest = and(rest, condition)
			}
		}
		s.loops = each(s.loops, func(inner stepLoop) stepLoop {
			inner.where = always
			return inner
		})
		s.when = and(rest, exists(l.list, l.variables(own), own))
		return s
	})
}

func (l stepLoop) variables(uses ...expr) []string {
	if mentions(commas(uses), l.index) {
		return []string{l.index, l.item}
	}
	return []string{l.item}
}

// patchCode writes steps out as a list of JSONPatch. Neighbours that share a loop or a condition share its code.
func patchCode(steps []step) expr {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.when.isFalse() })
	var parts []expr
	for len(steps) > 0 {
		first, count := steps[0], 1
		for count < len(steps) && first.goesWith(steps[count]) {
			count++
		}
		if len(first.loops) > 0 {
			parts = append(parts, loopPatchCode(first.loops[0], steps[:count]))
		} else {
			parts = append(parts, ternary(first.when, listOf(each(steps[:count], func(s step) expr { return s.patch })...), listOf()))
		}
		steps = steps[count:]
	}
	if parts == nil {
		return listOf()
	}
	return sum(parts...)
}

func (s step) goesWith(next step) bool {
	if len(s.loops) == 0 || len(next.loops) == 0 {
		return len(s.loops) == len(next.loops) && s.when.is(next.when)
	}
	a, b := s.loops[0], next.loops[0]
	// An insertion would move the items that the steps for later elements point at.
	return a.list.is(b.list) && a.where.is(b.where) && a.item == b.item && a.reversed == b.reversed && s.inserts == next.inserts
}

func loopPatchCode(l stepLoop, steps []step) expr {
	inner := each(steps, func(s step) step {
		s.loops = s.loops[1:]
		return s
	})
	isSingle := len(inner) == 1 && len(inner[0].loops) == 0
	where, body := l.where, patchCode(inner)
	if isSingle {
		where, body = and(where, inner[0].when), inner[0].patch
	}
	variables, macro := l.variables(where, body), "map"
	if len(variables) == 2 {
		macro = "transformList"
	}
	args := each(variables, atom)
	if !where.isTrue() {
		args = append(args, where)
	}
	list := l.list.call(macro, append(args, body)...)
	if l.reversed {
		list = list.call("reverse")
	}
	if isSingle {
		return list
	}
	return list.call("flatten")
}
