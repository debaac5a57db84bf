//! Follows forks, vforks and execs.

use host::{Pid, Process};

use super::{Cause, Run};
use crate::thread::State;
use crate::{Catch, Engine, HitDetail, Notice, Reason, Result, ThreadId};

/// A child that is stopped at its birth.
#[derive(Debug)]
pub(crate) struct Fork {
    pub child: Pid,
    vfork: bool,
    /// Whether catchpoints have had their turn.
    is_caught: bool,
}

impl Engine {
    /// Takes the parent's breakpoints out of a child that has its own copy of the memory.
    pub(super) fn note_fork(&self, parent: ThreadId, child: Pid, vfork: bool) -> Result<Fork> {
        if let (false, Ok(copy)) = (vfork, Process::open(child)) {
            self.sites_of(parent)?.clean(&copy);
        }
        Ok(Fork { child, vfork, is_caught: false })
    }

    pub(super) fn judge_fork(
        &mut self,
        run: &mut Run,
        parent: ThreadId,
        fork: Fork,
    ) -> Result<Option<Reason>> {
        let Fork { child, vfork, is_caught } = fork;
        let is_shown = self.inferior(parent.inferior).is_ok();
        if is_shown && !is_caught {
            let event = if vfork { Catch::Vfork } else { Catch::Fork };
            let triggers = self.triggers_of(parent, event, &HitDetail::Forked(child))?;
            let hits = self.commit_hits(triggers)?;
            if !hits.is_empty() {
                self.queue(parent, Cause::Forked(Fork { is_caught: true, ..fork }));
                return Ok(Some(Reason::Hit(hits)));
            }
        }

        let follows = self.settings.follow_fork_child && parent.inferior == run.thread.inferior;
        let keeps = is_shown && (follows || !self.settings.detach_on_fork);
        match self.thread_info(parent) {
            Some(parent) if follows => self.notify(Notice::ChildFollowed { parent, child, vfork }),
            Some(_) if !keeps => self.notify(Notice::ChildDetached { child, vfork }),
            _ => {}
        }
        // A vforked child runs into its parent's breakpoints, so it is traced until it execs.
        if !keeps && !vfork {
            // It fails only for a child that has been killed.
            let _ = self.tracer.detach(child, None);
            return Ok(None);
        }
        let leaves_parent = follows && self.settings.detach_on_fork;
        let Some(thread) = self.adopt(parent, &fork, keeps, leaves_parent)? else {
            return Ok(None);
        };
        if follows {
            if let Some(plan) = run.plan.as_mut().filter(|_| run.thread == parent) {
                plan.move_to(self, thread)?;
            } else {
                run.plan = None;
            }
            run.thread = thread;
            self.select_thread(thread);
            self.move_watchpoints(parent, thread);
        }
        if leaves_parent && !vfork {
            self.detach(parent.inferior)?;
        }
        self.has_idle_threads = true;
        Ok(None)
    }

    /// Makes the child an inferior, and returns its thread unless it has been killed.
    fn adopt(
        &mut self,
        parent: ThreadId,
        fork: &Fork,
        is_shown: bool,
        leaves_parent: bool,
    ) -> Result<Option<ThreadId>> {
        let live = self.live(parent.inferior)?;
        let (is_attached, is_initialised) = (live.is_attached, live.is_initialised);
        let shared_sites = fork.vfork.then(|| live.sites.clone());
        let number = self.inherit(parent.inferior, !is_shown);
        if self.open_process(number, fork.child, shared_sites, is_attached).is_err() {
            self.inferiors.remove(&number);
            return Ok(None);
        }
        let thread = self.add_host_thread(number, fork.child, State::Stopped);
        let live = self.live_mut(number)?;
        live.is_initialised = is_initialised;
        if fork.vfork {
            live.vfork_parent = Some((parent, leaves_parent));
            self.threads.get_mut(parent)?.awaits_vfork = true;
        } else {
            self.attach_gpu(number);
        }
        if is_shown {
            self.notify(Notice::InferiorAdded(number, fork.child));
            self.hook_loader(number);
            self.modules_changed(number);
        }
        Ok(Some(thread))
    }

    pub(super) fn process_execed(&mut self, from: u32, pid: Pid) -> Result<()> {
        if self.inferiors[&from].is_hidden() {
            // It fails only for a child that has been killed.
            let _ = self.tracer.detach(pid, None);
            self.lose_process(from);
            return Ok(());
        }
        let live = self.live(from)?;
        let (is_attached, lender) = (live.is_attached, live.vfork_parent);
        let path = Process::open(pid)?.executable().clone();
        self.notify(Notice::Execed(pid, path.clone()));
        let number =
            if self.settings.exec_makes_new_inferior { self.inherit(from, false) } else { from };
        if number != from {
            self.notify(Notice::InferiorAdded(number, pid));
        }
        self.reset_to_file(from);
        let thread = self.add_host_thread(number, pid, State::Stopped);
        self.take_process(number, pid, is_attached)?;
        self.queue(thread, Cause::Execed(from, path));
        if let Some(lender) = lender {
            self.end_vfork(lender);
        }
        Ok(())
    }

    /// Gives a thread its memory back.
    pub(crate) fn end_vfork(&mut self, (parent, leaves_parent): (ThreadId, bool)) {
        if let Ok(thread) = self.threads.get_mut(parent) {
            thread.awaits_vfork = false;
            self.has_idle_threads = true;
        }
        if leaves_parent {
            // It fails only if the parent is gone.
            let _ = self.detach(parent.inferior);
        }
    }

    /// The vforked children of an inferior that are traced only for the sake of its breakpoints.
    pub(crate) fn hidden_children(&self, parent: u32) -> Vec<u32> {
        let is_child = |it: &&crate::Inferior| {
            let lender = it.live().ok().and_then(|live| live.vfork_parent);
            it.is_hidden() && lender.is_some_and(|(thread, _)| thread.inferior == parent)
        };
        self.inferiors.values().filter(is_child).map(|it| it.number).collect()
    }

    /// The children that an inferior has forked and that nothing has been decided about.
    pub(crate) fn take_pending_children(&mut self, parent: u32) -> Vec<Pid> {
        let forks = self
            .take_causes(|id, cause| id.inferior == parent && matches!(cause, Cause::Forked(_)));
        let child = |cause| if let Cause::Forked(fork) = cause { Some(fork.child) } else { None };
        forks.into_iter().filter_map(child).collect()
    }
}
