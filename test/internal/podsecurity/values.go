package podsecurity

import corev1 "k8s.io/api/core/v1"

// Each list has every value that a standard allows, and some that it does not.
var (
	annotationKeys = []string{
		"container.apparmor.security.beta.kubernetes.io/app-0",
		"container.apparmor.security.beta.kubernetes.io/absent",
		"seccomp.security.alpha.kubernetes.io/pod",
	}
	capabilities = []corev1.Capability{
		"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
		"ALL", "NET_ADMIN", "NET_RAW", "SYS_ADMIN", "CAP_CHOWN", "chown",
	}
	sysctls = []string{
		"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports", "net.ipv4.ip_unprivileged_port_start",
		"net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes",
		"net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_notsent_lowat", "net.ipv4.tcp_rmem", "net.ipv4.tcp_slow_start_after_idle",
		"net.ipv4.tcp_syncookies", "net.ipv4.tcp_wmem",
		"kernel.msgmax", "net.core.somaxconn", "net.ipv4.ip_forward", "net/ipv4/tcp_syncookies",
	}
	seccompProfiles  = []corev1.SeccompProfile{{Type: "RuntimeDefault"}, {Type: "Localhost", LocalhostProfile: new("own")}, {Type: "Unconfined"}, {}}
	appArmorProfiles = []corev1.AppArmorProfile{{Type: "RuntimeDefault"}, {Type: "Localhost", LocalhostProfile: new("own")}, {Type: "Unconfined"}, {}}
	seLinuxOptions   = []corev1.SELinuxOptions{
		{}, {Level: "s0:c1"}, {Type: "container_t"}, {Type: "container_init_t"}, {Type: "container_kvm_t"}, {Type: "container_engine_t"},
		{Type: "spc_t"}, {User: "system_u"}, {Role: "system_r"},
	}
	windowsOptions = []corev1.WindowsSecurityContextOptions{{}, {HostProcess: new(false)}, {HostProcess: new(true)}}

	safeVolumes = []corev1.VolumeSource{
		{ConfigMap: &corev1.ConfigMapVolumeSource{}},
		{CSI: &corev1.CSIVolumeSource{}},
		{DownwardAPI: &corev1.DownwardAPIVolumeSource{}},
		{EmptyDir: &corev1.EmptyDirVolumeSource{}},
		{Ephemeral: &corev1.EphemeralVolumeSource{}},
		{Image: &corev1.ImageVolumeSource{}},
		{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}},
		{Projected: &corev1.ProjectedVolumeSource{}},
		{Secret: &corev1.SecretVolumeSource{}},
	}
	otherVolumes = []corev1.VolumeSource{
		{},
		{HostPath: &corev1.HostPathVolumeSource{Path: "/"}},
		{HostPath: &corev1.HostPathVolumeSource{}, EmptyDir: &corev1.EmptyDirVolumeSource{}},
		{FC: &corev1.FCVolumeSource{}},
		{ISCSI: &corev1.ISCSIVolumeSource{}},
		{NFS: &corev1.NFSVolumeSource{}},
	}
)
