// Package contract is what both Go clients need of the rules in benches/README.md.
package contract

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

type Arguments struct {
	Target, Workload, Argument string
	Count                      int
}

func ParseArguments() Arguments {
	if len(os.Args) != 5 {
		log.Fatalf("usage: %s TARGET WORKLOAD COUNT ARGUMENT", os.Args[0])
	}
	return Arguments{Target: os.Args[1], Workload: os.Args[2], Count: Must(strconv.Atoi(os.Args[3])), Argument: os.Args[4]}
}

func (a Arguments) IsHTTP() bool { return strings.Contains(a.Target, "://") }

type Figures map[string]any

// Finish prints the figures, waits for the end of stdin, and prints the server's report.
func Finish(figures Figures, report func() string) {
	Check(json.NewEncoder(os.Stdout).Encode(figures))
	Must(io.Copy(io.Discard, os.Stdin))
	fmt.Println(report())
}

func URIs(count int) []string {
	uris := make([]string, count)
	for index := range uris {
		uris[index] = fmt.Sprintf("file:///project/assets/%06d", index)
	}
	return uris
}

func Number(uri string) int { return Must(strconv.Atoi(uri[strings.LastIndexByte(uri, '/')+1:])) }

func MonotonicNs() int64 { return nanoseconds(unix.CLOCK_MONOTONIC) }

func CPUNs() int64 { return nanoseconds(unix.CLOCK_PROCESS_CPUTIME_ID) }

func nanoseconds(clock int32) int64 {
	var time unix.Timespec
	Check(unix.ClockGettime(clock, &time))
	return time.Nano()
}

func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Must[T any](value T, err error) T {
	Check(err)
	return value
}
