// Allocates and reads the clock, which makes Go's runtime change stacks.
package main

import (
	"syscall"
	"time"
)

var kept map[int][]int

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func hot() {
	kept = map[int][]int{}
	for i := 0; i < 20000; i++ {
		kept[i] = make([]int, 20+time.Now().Second()%2)
	}
}

func main() {
	for cpuTime() < 500*time.Millisecond {
		hot()
	}
}
