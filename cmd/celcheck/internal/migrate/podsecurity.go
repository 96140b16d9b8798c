package migrate

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies/library"
)

type podSecurity struct {
	Level   string              `json:"level"`
	Version string              `json:"version"`
	Exclude []securityExclusion `json:"exclude"`
}

// securityExclusion excuses the containers with some images from a control, or without images the Pod's own fields.
type securityExclusion struct {
	ControlName     string   `json:"controlName"`
	Images          []string `json:"images"`
	RestrictedField string   `json:"restrictedField"`
	Values          []string `json:"values"`
	// when is the condition of the exception that it comes from.
	when expr
}

// controls gives Kyverno's name for each of the library's policies.
var controls = map[string]string{
	"apparmor": "AppArmor", "capabilities": "Capabilities", "host-namespaces": "Host Namespaces", "host-path": "HostPath Volumes",
	"host-ports": "Host Ports", "host-process": "HostProcess", "privileged": "Privileged Containers", "proc-mount": "/proc Mount Type",
	"seccomp": "Seccomp", "selinux": "SELinux", "sysctls": "Sysctls", "privilege-escalation": "Privilege Escalation",
	"run-as-non-root": "Running as Non-root", "run-as-user": "Running as Non-root user", "volume-types": "Volume Types",
}

// introduced has the controls that the standard got after its first versions, by the minor version of Kubernetes.
var introduced = map[string]uint{"restricted-capabilities": 22, "restricted-run-as-user": 23, "baseline-host-probes": 34}

// lastChange is the newest version in which the standard changed what a control allows.
const lastChange = 32

type control struct {
	library.Entry
	spec v1.ValidatingAdmissionPolicySpec
}

var libraryControls = sync.OnceValue(func() (all []control) {
	entries, _ := library.Select("restricted")
	for _, entry := range entries {
		var policy v1.ValidatingAdmissionPolicy
		rendered, _ := library.Render([]library.Entry{entry}, library.Site{})
		_ = yaml.Unmarshal([]byte(rendered.Policies), &policy) // The library is tested.
		// Kyverno makes no allowance for user namespaces, so the baseline's control of /proc says it all.
		if entry.Name != "restricted-proc-mount" {
			all = append(all, control{entry, policy.Spec})
		}
	}
	return all
})

// podSecurityRule takes the validations of the library's policies for the Pod Security Standards.
func (t *translator) podSecurityRule(c *conversion, r *rule) {
	t.requirePreconditions(c, r)
	t.allowExisting(c, r)
	defer t.at(".validate.podSecurity")()
	wanted := r.Validate.PodSecurity
	path, isKnown := t.podPath()
	minor := uint(1000)
	if pinned, err := version.ParseGeneric(wanted.Version); err == nil {
		minor = pinned.Minor()
	}
	switch {
	case !isKnown:
		t.unsupported("podSecurity for other kinds than Pods, or than workloads with their templates in one place")
	case wanted.Level != "baseline" && wanted.Level != "restricted":
		t.refuse("the level %q restricts nothing", wanted.Level)
	case minor < lastChange:
		t.differs("it allows the sysctls, SELinux types and Windows Pods that the standard has allowed since " + wanted.Version)
	}
	exclusions := wanted.Exclude
	for _, e := range t.exceptionsOf(c) {
		for _, exclusion := range e.PodSecurity {
			exclusion.when = t.named("exception_"+e.source.GetName(), t.excuses(e))
			exclusions = append(exclusions, exclusion)
		}
	}
	for _, control := range libraryControls() {
		if (control.Set == "baseline" || wanted.Level == "restricted") && minor >= introduced[control.Name] {
			name := controls[strings.TrimPrefix(control.Name, control.Set+"-")]
			t.addControl(c, control, strings.Join(path, "."), slices.DeleteFunc(slices.Clone(exclusions), func(e securityExclusion) bool { return e.ControlName != name }))
		}
	}
}

var chainedCall = regexp.MustCompile(` (\.\w)`)

func (t *translator) addControl(c *conversion, control control, path string, exclusions []securityExclusion) {
	var renames []string
	adapt := func(text string) expr {
		text = chainedCall.ReplaceAllString(strings.NewReplacer("( ", "(", " )", ")").Replace(oneLine(text)), "$1")
		return handwritten(inTemplate(strings.NewReplacer(renames...).Replace(t.withExclusions(text, exclusions)), path))
	}
	for _, variable := range control.spec.Variables {
		hint := control.Name + "-" + strings.TrimSuffix(variable.Name, "offenders")
		if variable.Name == "containers" {
			hint = "allContainers"
		}
		renames = append(renames, "variables."+variable.Name, t.named(hint, adapt(variable.Expression)).text)
	}
	for _, validation := range control.spec.Validations {
		passes := adapt(validation.Expression)
		for _, condition := range control.spec.MatchConditions {
			if strings.Contains(condition.Expression, "windows") {
				passes = handwritten(strings.Replace(adapt(condition.Expression).text, "!=", "==", 1) + " || " + passes.text)
			}
		}
		validation.Expression = format(passes)
		if validation.MessageExpression != "" {
			validation.MessageExpression = format(handwritten(strings.NewReplacer(renames...).Replace(oneLine(validation.MessageExpression))))
		}
		c.validating.Validations = append(c.validating.Validations, validation)
	}
}

var (
	// offenderTest is where one of the library's expressions starts to test a container, a port, a capability, a volume, a sysctl or an annotation.
	offenderTest = regexp.MustCompile(`\.exists\((name|port), |\.filter\((c|v|s|key), `)
	fieldSyntax  = regexp.MustCompile(`^(?:spec\.(containers|initContainers|ephemeralContainers)\[\*\]\.|spec\.|metadata\.)(.*?)(\w+)(?:\[(.*)\])?$`)
)

// withExclusions adds to one of the library's expressions the conditions under which something is no offender.
func (t *translator) withExclusions(text string, exclusions []securityExclusion) string {
	excused := func(subject string) expr {
		return or(each(exclusions, func(e securityExclusion) expr { return t.excludes(e, subject, text) })...)
	}
	edited := text
	if sites := offenderTest.FindAllStringSubmatchIndex(text, -1); sites != nil {
		site := sites[len(sites)-1]
		if holds := excused(text[max(site[2], site[4]):max(site[3], site[5])]); !holds.isFalse() {
			edited = text[:site[1]] + not(holds).within(conjunction) + " && " + text[site[1]:]
		}
	}
	if holds := excused("pod"); !holds.isFalse() {
		edited = strings.Replace(edited, "['the Pod']", ternary(holds, listOf(), listOf(quote("the Pod"))).within(member), 1)
		if strings.HasPrefix(text, "!object.spec.?host") {
			edited = holds.within(conjunction) + " || " + edited
		}
	}
	return edited
}

// excludes holds when an exclusion covers what an expression is about to test. subject is that loop's variable, or pod.
func (t *translator) excludes(e securityExclusion, subject, text string) expr {
	inContainer := subject == "c" || subject == "name" || subject == "port"
	holds := and(e.when, truth(inContainer == (e.Images != nil)), t.isAny(computed(textShape, atom("c.image")), e.Images))
	field := fieldSyntax.FindStringSubmatch(e.RestrictedField)
	if field == nil && len(e.Values) > 0 {
		return t.unsupported("an exclusion with values and no restrictedField").code
	}
	if field == nil {
		return and(holds, truth(e.RestrictedField == ""))
	}
	list, parents, last, key := field[1], field[2], field[3], field[4]
	if list != "" {
		holds = and(holds, relate(atom("c"), "in", atom("object.spec.?"+list+".orValue([])")))
	}
	optional := func(root string) expr { return atom(root + strings.ReplaceAll("."+parents+last, ".", ".?")) }
	bad, isAbout := atom(subject), strings.Contains(text, "?"+last)
	switch subject {
	case "port":
		bad = call("string", atom("port.hostPort"))
	case "s":
		bad, isAbout = atom("s.name"), parents == "securityContext.sysctls[*]."
	case "key":
		bad, isAbout, holds = atom("object.metadata.annotations[key]"), last == "annotations", and(holds, t.isAny(computed(textShape, atom("key")), []string{key}))
	case "v":
		bad, isAbout, holds = atom("v.hostPath.path"), parents == "volumes[*].", and(holds, call("has", atom("v."+last)))
		if !strings.Contains(text, "hostPath") {
			e.Values = nil // Kyverno has no value for a type of volume.
		}
	case "c", "pod":
		read := optional(map[string]string{"c": "c", "pod": "object.spec"}[subject])
		isAbout = strings.Contains(text, read.text)
		if last == "drop" {
			return and(holds, truth(isAbout && list != ""), t.all(computed(listShape(textShape), read.call("orValue", listOf())), func(name value) expr { return t.isAny(name, e.Values) }))
		}
		// A field that is not set has no value to compare, but for this one.
		bad = call("string", read.call("orValue", call("dyn", quote("nil"))))
		if last != "allowPrivilegeEscalation" && e.Values != nil {
			e.Values = append(slices.Clip(e.Values), "nil")
		}
	}
	return and(holds, truth(isAbout && inContainer == (list != "")), t.isAny(computed(textShape, bad), e.Values))
}
