// Each thread is named after the wait that it stays in.
use std::sync::{mpsc, Barrier, Mutex, Once};
use std::thread;

static LOCK: Mutex<()> = Mutex::new(());
static ONCE: Once = Once::new();

fn start(name: &str, function: fn()) {
    thread::Builder::new().name(name.into()).spawn(function).unwrap();
}

fn main() {
    let _held = LOCK.lock();
    ONCE.call_once(|| {
        start("mutex", || drop(LOCK.lock()));
        start("once", || ONCE.call_once(|| ()));
        start("barrier", || drop(Barrier::new(2).wait()));
        start("channel", || {
            let (_sender, receiver) = mpsc::channel::<()>();
            receiver.recv().unwrap();
        });
        loop {
            thread::park();
        }
    });
}
