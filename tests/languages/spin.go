// Spends its time in mix(), inlined into a method, under outer().
package main

type state struct{ seed uint64 }

func mix(seed uint64) uint64 {
	return (seed*seed + 1) % 1000003
}

//go:noinline
func (s *state) inner() {
	for i := 0; i < 1000000; i++ {
		s.seed = mix(s.seed)
	}
}

//go:noinline
func outer(s *state) {
	for i := 0; i < 100; i++ {
		s.inner()
	}
}

func main() {
	outer(&state{1})
}
