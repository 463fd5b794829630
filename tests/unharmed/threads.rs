//! Threads that share memory, one that panics, and an overflow that Rust's SIGSEGV handler reports.
use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;

fn descend(depth: u64) -> u64 {
    let frame = [depth; 64];
    let seen = unsafe { std::ptr::read_volatile(&frame) };
    if seen[7] == u64::MAX { 0 } else { descend(depth + 1) ^ unsafe { std::ptr::read_volatile(&frame[3]) } }
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    for worker in 0..3 {
        let sender = sender.clone();
        thread::spawn(move || (0..2000).for_each(|i| sender.send(format!("{} {}", worker, i)).unwrap()));
    }
    drop(sender);
    let lengths: BTreeMap<String, usize> = receiver.iter().map(|text| (text.clone(), text.len())).collect();
    println!("{} {}", lengths.len(), lengths.values().sum::<usize>());
    println!("{}", thread::spawn(|| panic!("as planned")).join().is_err());
    println!("{}", descend(0));
}
