// Writes Go's own CPU and heap profiles of itself: cpu.pprof and heap.pprof.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var sink uint64
var kept []byte

func step(x uint64) uint64 { return x*x/7 + x%13 + 1 } // Small enough to be inlined.

//go:noinline
func spin() {
	for i := 0; i < 100_000_000; i++ {
		sink = step(sink)
	}
}

func main() {
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	spin()
	pprof.StopCPUProfile()

	kept = make([]byte, 64<<20)
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
