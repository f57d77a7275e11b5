//! Runs a loaded program in a copy of this process, so that this one outlives whatever it does.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::AtomicU64;

/// Such a copy. Dropping it ends it.
pub struct Child(Option<libc::pid_t>);

impl Child {
    /// Does `work` in a copy of this process, which must have one thread. If that comes back, the copy fails.
    pub fn start(work: impl FnOnce()) -> io::Result<Self> {
        // SAFETY: With one thread, no lock is held in the copy.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                work();
                std::process::exit(1)
            }
            id => Ok(Self(Some(id))),
        }
    }

    /// Waits for its end. An interrupt from the terminal ends only the copy.
    pub fn wait(mut self) -> ExitStatus {
        // SAFETY: The old way of taking the signal is put back.
        unsafe {
            let usual = libc::signal(libc::SIGINT, libc::SIG_IGN);
            let status = self.reap(0);
            libc::signal(libc::SIGINT, usual);
            status.unwrap_or_default()
        }
    }

    /// How it has ended, if it has since this was last asked.
    pub fn poll(&mut self) -> Option<ExitStatus> {
        self.reap(libc::WNOHANG)
    }

    fn reap(&mut self, flags: i32) -> Option<ExitStatus> {
        let (id, mut status) = (self.0?, 0);
        // SAFETY: The process is this one's own child.
        let has_ended = unsafe { libc::waitpid(id, &mut status, flags) } == id;
        self.0.take_if(|_| has_ended).map(|_| ExitStatus::from_raw(status))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // SAFETY: It has not been waited for, so the id is still its own.
        self.0.into_iter().for_each(|id| _ = unsafe { libc::kill(id, libc::SIGKILL) });
        self.reap(0);
    }
}

/// Zeros that this process shares with the copies that it starts later. They last as long as it does.
pub fn shared_words(count: usize) -> io::Result<&'static [AtomicU64]> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
    // SAFETY: A new mapping is zeros, is nobody else's, and is never unmapped.
    unsafe {
        match libc::mmap(std::ptr::null_mut(), 8 * count.max(1), access, flags, -1, 0) {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(std::slice::from_raw_parts(start.cast(), count)),
        }
    }
}

/// While one exists, this process gets no huge pages. To clear those takes longer than a small compilation does.
pub struct SmallPages {
    was_asked: libc::c_ulong,
}

impl SmallPages {
    /// If the system refuses, nothing changes.
    pub fn only() -> Self {
        // SAFETY: It only reads a setting of this process.
        let was_asked = (unsafe { libc::prctl(libc::PR_GET_THP_DISABLE, 0_u64, 0_u64, 0_u64, 0_u64) } > 0).into();
        Self::ask(1);
        Self { was_asked }
    }

    fn ask(answer: libc::c_ulong) {
        // SAFETY: The size of pages changes no contents of memory.
        unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, answer, 0_u64, 0_u64, 0_u64) };
    }
}

impl Drop for SmallPages {
    fn drop(&mut self) {
        Self::ask(self.was_asked);
    }
}
