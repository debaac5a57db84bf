//! What is said while the program runs.

use engine::Notice;

use crate::output::Output;

pub(crate) fn notice(output: &Output, notice: Notice) {
    let fork = |vfork| if vfork { "vfork" } else { "fork" };
    let (threads, inferiors) =
        (!output.hides_thread_events.get(), !output.hides_inferior_events.get());
    let (is_shown, text) = match notice {
        Notice::Output(text) => return output.print_verbatim(&text),
        Notice::Warning(text) => return output.complain(&format!("warning: {text}")),
        Notice::Signal(thread, signal) => {
            return output.print(&super::signal_message(Some(&thread), signal));
        }
        Notice::ThreadStarted(thread) => (threads, format!("[New {}]", thread.target_id)),
        Notice::ThreadExited(thread) => (threads, format!("[{} exited]", thread.target_id)),
        Notice::BreakpointLostThread(number, thread) => (
            true,
            format!(
                "Thread-specific breakpoint {number} deleted - thread {thread} no longer in the \
                 thread list."
            ),
        ),
        Notice::WatchpointLostGpu(number) => {
            (true, format!("Watchpoint {number} deleted because the GPU's memory is gone."))
        }
        Notice::SteppingOutOf(function) => (
            true,
            format!(
                "Single stepping until exit from function {function},\nwhich has no line number \
                 information."
            ),
        ),
        Notice::ChildDetached { child, vfork } => {
            (inferiors, format!("[Detaching after {} from child process {child}]", fork(vfork)))
        }
        Notice::ChildFollowed { parent, child, vfork } => (
            inferiors,
            format!(
                "[Attaching after {} {} to child process {child}]",
                parent.target_id,
                fork(vfork)
            ),
        ),
        Notice::InferiorAdded(number, pid) => {
            (inferiors, format!("[New inferior {number} (process {pid})]"))
        }
        Notice::Detached(number, pid) => {
            (inferiors, format!("[Inferior {number} (process {pid}) detached]"))
        }
        Notice::Execed(pid, path) => {
            (true, format!("process {pid} is executing new program: {}", path.display()))
        }
        Notice::Reread(path) => {
            (true, format!("`{}' has changed; re-reading symbols.", path.display()))
        }
    };
    if is_shown {
        output.print(&(text + "\n"));
    }
}
