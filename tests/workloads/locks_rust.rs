// Two threads that meet at a Mutex, and one that is idle on a Condvar.
use std::sync::{Condvar, Mutex};
use std::thread::{sleep, spawn};
use std::time::Duration;

static BALANCE: Mutex<u64> = Mutex::new(0);
static CLOSED: Mutex<bool> = Mutex::new(false);
static CLOSING: Condvar = Condvar::new();

#[inline(never)]
fn deposit() {
    for _ in 0..10 {
        let mut balance = BALANCE.lock().unwrap();
        sleep(Duration::from_millis(10));
        *balance += 1;
        drop(balance);
        sleep(Duration::from_millis(2));
    }
}

fn main() {
    let idle = spawn(|| drop(CLOSING.wait_while(CLOSED.lock().unwrap(), |closed| !*closed)));
    for thread in [spawn(deposit), spawn(deposit)] {
        thread.join().unwrap();
    }
    *CLOSED.lock().unwrap() = true;
    CLOSING.notify_all();
    idle.join().unwrap();
}
