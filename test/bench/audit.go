package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/celgate/celgate/test/internal/expect"
)

func auditRows() []row {
	if runtime.GOOS != "linux" || mainLibrary() == builtIn { // It reads /proc, and needs policies on Deployments.
		return nil
	}
	return append(continuousRows(), row{"peak memory of celcheck audit, 10,000 Deployments | 1,000", compareAudits})
}

// compareAudits has celcheck audit two namespaces of a real cluster with the main library's policies.
func compareAudits() comparison {
	cluster := startCluster()
	documents := library(mainLibrary())
	for _, o := range documents {
		if isBinding(o) {
			delete(o["spec"].(object), "matchResources")
		}
	}
	files := source(documents)[0].Data

	auditing := func(n int) func() float64 {
		name, manifest := fmt.Sprint("audit-", n), deployment()
		check(cluster.post("/api/v1/namespaces", expect.Must(json.Marshal(namespace(name)))))
		cluster.postAll(n, func(i int) (string, any) {
			manifest["metadata"].(object)["name"], manifest["metadata"].(object)["namespace"] = fmt.Sprint("app-", i), name
			return "/apis/apps/v1/namespaces/" + name + "/deployments", manifest
		})
		return func() float64 {
			var out bytes.Buffer
			command := exec.Command(celcheckPath(), "audit", "--kubeconfig", cluster.Kubeconfig, "--namespace", name, "--policies", "-")
			command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(files), &out, os.Stderr
			peak := peakMemory(command)
			if code := command.ProcessState.ExitCode(); code > 1 || !bytes.HasSuffix(out.Bytes(), fmt.Appendln(nil, "objects checked:", n)) {
				panic(fmt.Sprintf("the audit of %d objects is not complete: exit code %d", n, code))
			}
			return peak
		}
	}
	return comparison{baseline: auditing(10_000), celgate: auditing(1000), unit: "MiB", close: cluster.Stop}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory runs a command and gives its largest resident size in MiB. getrusage would count this process's too, from before the exec.
func peakMemory(command *exec.Cmd) (peak float64) {
	check(command.Start())
	exited := make(chan error)
	go func() { exited <- command.Wait() }()
	for {
		select {
		case <-exited:
			return peak
		case <-time.After(10 * time.Millisecond):
			peak = max(peak, peakOf(command.Process.Pid))
		}
	}
}

// peakOf is zero for a process that has ended.
func peakOf(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if found := highWaterMark.FindSubmatch(status); found != nil {
		return expect.Must(strconv.ParseFloat(string(found[1]), 64)) / 1024
	}
	return 0
}

// cpuOf gives a process's user and system time in seconds.
func cpuOf(pid int) float64 {
	const userField, systemField, ticksPerSecond = 13, 14, 100
	fields := strings.Fields(string(expect.Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))))
	return float64(expect.Must(strconv.Atoi(fields[userField]))+expect.Must(strconv.Atoi(fields[systemField]))) / ticksPerSecond
}
