// chain ROUNDS: two threads work under known callers.
use std::{env, ptr, thread, time::Duration};

fn stay(value: u32) {
    unsafe { ptr::read_volatile(&value) };
}

#[inline(never)]
fn spin() {
    for i in 0..3_000_000 {
        stay(i);
    }
}

#[inline(never)]
fn nap() {
    thread::sleep(Duration::from_millis(2));
    stay(0);
}

#[inline(never)]
fn work(rounds: u32) {
    for _ in 0..rounds {
        spin();
        nap();
    }
    stay(1);
}

#[inline(never)]
fn second(rounds: u32) {
    work(rounds);
    stay(2);
}

fn main() {
    let rounds = env::args().last().unwrap().parse().unwrap();
    let thread = thread::spawn(move || second(rounds));
    work(rounds);
    thread.join().unwrap();
}
