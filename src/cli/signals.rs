//! Signals that stop a build, so that it saves its state first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;
use signal_hook::iterator::Signals;

/// Signals this close together are one request: GNU `timeout` sends its own to the process and then to
/// its group, and a closing terminal does likewise.
const ONE_REQUEST: Duration = Duration::from_secs(1);

/// Sets `cancelled` at the first request to stop, and ends the process at once at the second. If a handler
/// cannot be set, the first request ends the process, which is safe too.
pub fn stop_on_signals(cancelled: &Arc<AtomicBool>) {
    // With a handler, a write past `ulimit -f` fails like any other.
    let _ = flag::register(SIGXFSZ, Arc::default());
    let mut signals = vec![SIGINT, SIGTERM];
    if !ignores_hangups() {
        signals.push(SIGHUP);
    }
    let is_stopping = Arc::new(AtomicBool::new(false));
    for &signal in &signals {
        let _ = flag::register_conditional_shutdown(signal, 75, is_stopping.clone());
        let _ = flag::register(signal, cancelled.clone());
    }
    let Ok(mut received) = Signals::new(signals) else { return };
    let _ = std::thread::Builder::new().spawn(move || {
        received.forever().next();
        std::thread::sleep(ONE_REQUEST);
        is_stopping.store(true, Ordering::Relaxed);
    });
}

/// Whether the process was started by `nohup` or the like, and so has to outlive its terminal.
#[allow(unsafe_code)]
fn ignores_hangups() -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
