//! Names in a kernel that its debug information does not locate.

use symbols::{Architecture, Die, dw};

use super::Evaluator;
use crate::error::error;
use crate::{Result, Type, Value};

impl Evaluator<'_> {
    /// `threadIdx` or one of its kin.
    pub(super) fn coordinates(&self, name: &str) -> Result<Value> {
        let numbers = match self.env.context.coordinates(name) {
            None if self.env.dry.get() => [0; 3],
            numbers => numbers.ok_or_else(|| error!("This lane has no {name}."))?,
        };
        Ok(Value::from_bytes(Type::dim3(), numbers.map(u32::to_le_bytes).concat()))
    }

    /// An assumed-shape array in a region. gfortran gives that only a pointer, `NAME.0`, to the
    /// device's copy, which is laid out like the array that the launching thread has.
    pub(super) fn mapped_dummy(&self, dummy: &Die, ty: &Type) -> Option<Result<Value>> {
        let env = self.env;
        let is_on_gpu = env.view().architecture() == Architecture::Amdgpu;
        if !is_on_gpu || ty.as_array().is_none() || dummy.has(dw::DW_AT_location) {
            return None;
        }
        let name = dummy.name().filter(|_| dummy.tag() == dw::DW_TAG_formal_parameter)?;
        let pointer = self.bound(self.names.lookup(&format!("{name}.0")).ok()?).ok()?;
        let (space, address) = pointer.to_address(env).ok()?;
        let shape = env.context.type_in_launcher(name).filter(|it| it.as_array().is_some());
        let unknown = || {
            error!(
                "The shape of {name} is known only to the kernel's launcher, which cannot be found. \
                 Its elements start at {address:#x}."
            )
        };
        Some(shape.map(|shape| Value::at(shape, space, address)).ok_or_else(unknown))
    }
}
