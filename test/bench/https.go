package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/celgate/celgate/test/internal/expect"
)

// connections is enough to keep the server busy while the client, on the same cores, reads an answer.
const connections = 8

func serverRows() []row {
	throughput := func(documents func() []object) func() comparison {
		return func() comparison {
			s := startServers(documents())
			return comparison{
				baseline: func() float64 { return s.throughput(s.celgate.Address) / 1000 },
				celgate:  func() float64 { return s.throughput(s.emptyAddress) / 1000 },
				unit:     "k/s", close: s.stop,
			}
		}
	}
	tail := func(empty, reloading bool) func() comparison {
		return func() comparison {
			s := startServers(satisfied())
			var full []float64
			for range 3 { // celgate takes three seconds to see that a load is sustained.
				full = append(full, s.throughput(s.celgate.Address))
			}
			half, address := quantile(full, 0.5)/2, s.celgate.Address
			if empty {
				address = s.emptyAddress
			}
			var waits []float64
			return comparison{
				baseline: func() float64 {
					if reloading {
						defer s.keepReloading()()
					}
					waits = s.send(address, half)
					return quantile(waits, 0.99)
				},
				celgate: func() float64 { return quantile(waits, 0.5) },
				unit:    "µs", close: s.stop,
			}
		}
	}
	return []row{
		{"throughput, allowed | a handler that only reads", throughput(satisfied)},
		{"throughput, denied and logged | a handler that only reads", throughput(denying)},
		{"at half of that load, p99 | median", tail(false, false)},
		{"at half of that load and reloading, p99 | median", tail(false, true)},
		{"the handler that only reads at that load, p99 | median", tail(true, false)},
		{"kube-apiserver's time in the call | in one to that handler", compareInCluster},
	}
}

func sendingTime() time.Duration { return 5 * *lap }

func (s *servers) throughput(address string) float64 {
	return float64(len(s.send(address, 0))) / sendingTime().Seconds()
}

// send posts the Pod's review over keep-alive connections, as fast as it can or so many times a second,
// and returns how many microseconds each answer took.
func (s *servers) send(address string, rate float64) []float64 {
	review := create(pod())
	request := fmt.Appendf(nil, "POST /validate?timeout=10s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", address, len(review), review)
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // The client's own pauses are not the server's.
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(s.authority)
	waits, turns := make([][]float64, connections), make(chan struct{}, connections)
	var clients sync.WaitGroup
	for i := range connections {
		connection := expect.Must(tls.Dial("tcp", address, &tls.Config{RootCAs: authorities}))
		clients.Go(func() {
			defer connection.Close()
			answers := bufio.NewReader(connection)
			for range turns {
				start := time.Now()
				expect.Must(connection.Write(request))
				readAnswer(answers)
				waits[i] = append(waits[i], float64(time.Since(start))/float64(time.Microsecond))
			}
		})
	}
	for start, sent := time.Now(), 0.0; time.Since(start) < sendingTime(); sent++ {
		if rate > 0 {
			sleepUntil(start.Add(time.Duration(sent / rate * float64(time.Second))))
		}
		turns <- struct{}{}
	}
	close(turns)
	clients.Wait()
	return slices.Concat(waits...)
}

func readAnswer(answers *bufio.Reader) {
	response, err := http.ReadResponse(answers, nil)
	check(err)
	defer response.Body.Close()
	expect.Must(io.Copy(io.Discard, response.Body))
	if response.StatusCode != http.StatusOK {
		check(fmt.Errorf("the server answered %s", response.Status))
	}
}

// keepReloading changes one policy twice a second, until the function that it returns is called.
func (s *servers) keepReloading() (stop func()) {
	text, ticker, done := expect.Must(os.ReadFile(s.policy)), time.NewTicker(500*time.Millisecond), make(chan struct{})
	go func() {
		for {
			edited := bytes.Replace(text, []byte("  validations:\n"), fmt.Appendf(nil, "  validations:\n  - expression: object.kind != 'Kind%d'\n", time.Now().UnixNano()), 1)
			check(os.WriteFile(s.policy+".new", edited, 0o600))
			check(os.Rename(s.policy+".new", s.policy))
			select {
			case <-ticker.C:
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
