// Writes cpu.pprof, heap.pprof and mutex.pprof with Go's own profilers.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"time"
)

var (
	sum  uint64
	kept [][]byte
	lost []byte
	lock sync.Mutex
)

func mix(x uint64) uint64 { // inlined
	return x*6364136223846793005 + x>>7/(x|3)
}

//go:noinline
func spin(rounds int) {
	for i := 0; i < rounds; i++ {
		sum = mix(sum) + 1 // hot line
	}
}

//go:noinline
func keep() {
	for i := range kept {
		kept[i] = make([]byte, 4096)
	}
}

//go:noinline
func churn() {
	for i := 0; i < 3000; i++ {
		lost = make([]byte, 8192)
	}
	lost = nil
}

//go:noinline
func hold(done *sync.WaitGroup) {
	for i := 0; i < 10; i++ {
		lock.Lock()
		time.Sleep(2 * time.Millisecond)
		lock.Unlock()
	}
	done.Done()
}

func create(name string) *os.File {
	file, err := os.Create(name + ".pprof")
	check(err)
	return file
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	debug.SetGCPercent(-1) // a collection would allocate in whichever function set it off
	runtime.MemProfileRate = 1
	runtime.SetMutexProfileFraction(1)

	check(pprof.StartCPUProfile(create("cpu")))
	spin(60000000)
	pprof.StopCPUProfile()

	kept = make([][]byte, 1000)
	keep()
	churn()
	runtime.GC()
	runtime.GC()
	check(pprof.Lookup("heap").WriteTo(create("heap"), 0))

	var done sync.WaitGroup
	done.Add(4)
	for i := 0; i < 4; i++ {
		go hold(&done)
	}
	done.Wait()
	check(pprof.Lookup("mutex").WriteTo(create("mutex"), 0))
}
