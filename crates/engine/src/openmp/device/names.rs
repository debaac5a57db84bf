//! What expressions in a kernel ask about its launch.

use eval::{Expression, Language, Type};

use crate::openmp::{Boundary, Launch};
use crate::{Engine, StackFrame, ThreadId};

impl StackFrame {
    /// The thread whose frame it is, which in a logical stack may be an opener or a launcher.
    pub fn thread(&self) -> Option<ThreadId> {
        self.viewpoint.thread_id().ok()
    }
}

impl Engine {
    /// HIP's `threadIdx`, `blockIdx`, `blockDim` or `gridDim` in a wave's current lane.
    pub(crate) fn coordinates(&self, id: ThreadId, name: &str) -> Option<[u32; 3]> {
        let (wave, dispatch) = self.dispatch_of(id)?;
        let group = dispatch.workgroup.map(u32::from);
        match name {
            "threadIdx" => wave.work_item(&dispatch, self.current_lane(id))?,
            "blockIdx" => wave.workgroup,
            "blockDim" => Some(group),
            "gridDim" => Some([0, 1, 2].map(|it| dispatch.grid[it].div_ceil(group[it].max(1)))),
            _ => None,
        }
    }

    /// The type, with its present bounds, of a Fortran variable where a wave's kernel was launched.
    pub(crate) fn type_in_launcher(&mut self, id: ThreadId, name: &str) -> Option<Type> {
        let frame = self.launching_frame(id).or_else(|| {
            // While a condition is tested, the launcher and the region's opener are running.
            self.stop_all().ok()?;
            self.launching_frame(id)
        })?;
        let context = self.context_of(&frame);
        let variable = Expression::parse(name, Language::Fortran, &context).ok()?;
        Some(variable.evaluate(&context).ok()?.ty().clone())
    }

    fn launching_frame(&self, id: ThreadId) -> Option<StackFrame> {
        let mut whole = super::Whole::default();
        whole.add_frames(&[self.innermost_frame(id).ok()?]);
        self.add_launcher(&mut whole, &self.walk(id)?);
        let is_found =
            |it: &Boundary| matches!(it, Boundary::Launch(Launch::Target(_) | Launch::OpenAcc(_)));
        whole.frames[0].1.iter().any(is_found).then(|| whole.frames.swap_remove(1).0)
    }
}
