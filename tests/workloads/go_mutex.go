// Goroutines that wait for a mutex, which neither the kernel nor the C library hears of.
package main

import (
	"sync"
	"time"
)

func main() {
	var lock sync.Mutex
	var all sync.WaitGroup
	for i := 0; i < 4; i++ {
		all.Add(1)
		go func() {
			defer all.Done()
			lock.Lock()
			defer lock.Unlock()
			time.Sleep(60 * time.Millisecond)
		}()
	}
	all.Wait()
}
