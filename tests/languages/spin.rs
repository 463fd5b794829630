//! Spends its time in mix(), inlined into a method, under outer().

struct State(u64);

#[inline(always)]
fn mix(seed: u64) -> u64 {
    (seed * seed + 1) % 1_000_003
}

impl State {
    #[inline(never)]
    fn inner(&mut self) {
        for _ in 0..1_000_000 {
            self.0 = mix(self.0);
        }
    }
}

#[inline(never)]
fn outer(state: &mut State) {
    for _ in 0..100 {
        state.inner();
    }
}

fn main() {
    let mut state = State(std::env::args().count() as u64);
    outer(&mut state);
    println!("{}", state.0);
}
