// The `burst` and `distinct` workloads of benches/README.md on the Go binding.
package main

import (
	"context"
	"encoding/json"
	"log"

	. "bench/contract"
	"mcplisten"
)

const calls = 200_000

func main() {
	ctx, arguments := context.Background(), ParseArguments()
	client := Must(open(arguments))
	subscription := Must(client.Listen(ctx, mcplisten.Filter{URIs: URIs(arguments.Count)}))

	var numbers []int
	start := CPUNs()
	Must(client.CallTool(ctx, "play", json.RawMessage(arguments.Argument)))
	for event, err := range subscription.Events(ctx) {
		Check(err)
		numbers = append(numbers, Number(event.URI))
	}
	spent := CPUNs() - start

	Finish(Figures{"cpu_ns": spent, "numbers": numbers, "call_ns": callNs()}, func() string {
		return string(Must(client.CallTool(ctx, "report", nil)).Items[0].Data)
	})
}

func open(arguments Arguments) (*mcplisten.Client, error) {
	if arguments.IsHTTP() {
		return mcplisten.OpenHTTP(arguments.Target, nil)
	}
	return mcplisten.OpenStdio([]string{arguments.Target}, nil)
}

func callNs() float64 {
	start := CPUNs()
	for range calls {
		if mcplisten.Version() == "" {
			log.Fatal("the library has no version")
		}
	}
	return float64(CPUNs()-start) / calls
}
