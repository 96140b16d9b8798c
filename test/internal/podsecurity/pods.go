// Package podsecurity compares the library's Pod Security policies with k8s.io/pod-security-admission.
package podsecurity

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pods returns n Pods in the namespace default. Each starts out restricted and strays in a few random fields, so that
// a field is often the only reason for a verdict. Some would fail the server's validation, which the checks do not assume.
func Pods(seed uint64, n int) []*corev1.Pod {
	pods := make([]*corev1.Pod, n)
	for i := range pods {
		d := dice{Rand: rand.New(rand.NewPCG(seed, uint64(i)))}
		d.oneIn = pick(d, 4, 10, 30)
		pods[i] = d.pod(fmt.Sprint("pod-", i))
	}
	return pods
}

type dice struct {
	*rand.Rand
	oneIn int // One field in this many strays from the standard.
}

func (d dice) strays() bool { return d.IntN(d.oneIn) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// mostly returns usual, and now and then one of the others.
func mostly[T any](d dice, usual T, others ...T) T {
	if d.strays() {
		return pick(d, others...)
	}
	return usual
}

// rarely returns nil, and now and then one of the choices.
func rarely[T any](d dice, choices ...T) *T { return mostly(d, nil, new(pick(d, choices...))) }

// few returns nothing, and now and then one or two of the choices.
func few[T any](d dice, choices ...T) []T {
	return mostly(d, nil, []T{pick(d, choices...)}, []T{pick(d, choices...), pick(d, choices...)})
}

func (d dice) pod(name string) *corev1.Pod {
	// A Pod sets the inherited fields either for itself or in each container.
	inherits := pick(d, true, false)
	spec := corev1.PodSpec{
		HostNetwork:     mostly(d, false, true),
		HostPID:         mostly(d, false, true),
		HostIPC:         mostly(d, false, true),
		HostUsers:       rarely(d, true, false),
		OS:              rarely(d, corev1.PodOS{Name: corev1.Linux}, corev1.PodOS{Name: corev1.Windows}),
		SecurityContext: mostly(d, d.podSecurityContext(inherits), nil),
	}
	for i := range 1 + d.IntN(2) {
		spec.Containers = append(spec.Containers, d.container(fmt.Sprint("app-", i), inherits))
	}
	for i := range pick(d, 0, 0, 1, 2) {
		spec.InitContainers = append(spec.InitContainers, d.container(fmt.Sprint("init-", i), inherits))
	}
	for i := range pick(d, 0, 0, 1, 2) {
		common := corev1.EphemeralContainerCommon(d.container(fmt.Sprint("debug-", i), inherits))
		spec.EphemeralContainers = append(spec.EphemeralContainers, corev1.EphemeralContainer{EphemeralContainerCommon: common})
	}
	for i := range d.IntN(3) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: fmt.Sprint("volume-", i), VolumeSource: mostly(d, pick(d, safeVolumes...), otherVolumes...)})
	}
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default", Annotations: d.annotations()},
		Spec:       spec,
	}
}

func (d dice) annotations() map[string]string {
	annotations := map[string]string{}
	for _, key := range annotationKeys {
		if d.strays() {
			annotations[key] = pick(d, "", "runtime/default", "runtime/other", "localhost/own", "localhost", "unconfined")
		}
	}
	return annotations
}

func (d dice) podSecurityContext(inherits bool) *corev1.PodSecurityContext {
	shared := d.sharedFields(inherits)
	context := &corev1.PodSecurityContext{
		RunAsNonRoot: shared.RunAsNonRoot, RunAsUser: shared.RunAsUser, SeccompProfile: shared.SeccompProfile,
		AppArmorProfile: shared.AppArmorProfile, SELinuxOptions: shared.SELinuxOptions, WindowsOptions: shared.WindowsOptions,
	}
	for _, name := range few(d, sysctls...) {
		context.Sysctls = append(context.Sysctls, corev1.Sysctl{Name: name, Value: "1"})
	}
	return context
}

// sharedFields are those that both a Pod and a container have.
func (d dice) sharedFields(setsInherited bool) *corev1.SecurityContext {
	context := &corev1.SecurityContext{
		RunAsNonRoot:    rarely(d, true, false),
		RunAsUser:       rarely[int64](d, 0, 1, 1000),
		SeccompProfile:  rarely(d, seccompProfiles...),
		AppArmorProfile: rarely(d, appArmorProfiles...),
		SELinuxOptions:  rarely(d, seLinuxOptions...),
		WindowsOptions:  rarely(d, windowsOptions...),
	}
	if setsInherited {
		context.RunAsNonRoot = mostly(d, new(true), nil, new(false))
		context.SeccompProfile = mostly(d, &seccompProfiles[0], nil, new(pick(d, seccompProfiles...)))
	}
	return context
}

func (d dice) container(name string, inherits bool) corev1.Container {
	context := d.sharedFields(!inherits)
	context.Privileged = rarely(d, true, false)
	context.AllowPrivilegeEscalation = mostly(d, new(false), nil, new(true))
	context.ProcMount = rarely(d, corev1.DefaultProcMount, corev1.UnmaskedProcMount, "")
	context.Capabilities = mostly(d, &corev1.Capabilities{
		Add:  mostly(d, few(d, capabilities...), []corev1.Capability{"NET_BIND_SERVICE"}),
		Drop: mostly(d, []corev1.Capability{"ALL"}, nil, []corev1.Capability{"all"}, []corev1.Capability{"NET_RAW"}, []corev1.Capability{"KILL", "ALL"}),
	}, nil)
	return corev1.Container{
		Name: name, Image: "example.test/app:1",
		SecurityContext: mostly(d, context, nil),
		Ports:           few(d, corev1.ContainerPort{ContainerPort: 80}, corev1.ContainerPort{ContainerPort: 80, HostPort: 8080}),
		LivenessProbe:   d.probe(), ReadinessProbe: d.probe(), StartupProbe: d.probe(),
		Lifecycle: rarely(d, corev1.Lifecycle{}, corev1.Lifecycle{PostStart: d.hook()}, corev1.Lifecycle{PreStop: d.hook()}),
	}
}

func (d dice) probe() *corev1.Probe {
	hook := d.hook()
	return rarely(d, corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet, TCPSocket: hook.TCPSocket}})
}

func (d dice) hook() *corev1.LifecycleHandler {
	host, port := pick(d, "", "other.example.test"), intstr.FromInt32(80)
	return pick(d,
		&corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}},
		&corev1.LifecycleHandler{HTTPGet: &corev1.HTTPGetAction{Host: host, Port: port}},
		&corev1.LifecycleHandler{TCPSocket: &corev1.TCPSocketAction{Host: host, Port: port}},
	)
}
