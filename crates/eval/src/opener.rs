//! The variables that an OpenMP construct does not use, which live only in the frame that opened it.
//! That frame may be on another thread's stack.

use crate::env::Env;
use crate::evaluate::Evaluator;
use crate::names::{Name, Names};
use crate::types::Extent;
use crate::{Error, Language, Result, Value};

/// `None` unless the frame is the body of a construct, and `Some(None)` if its opener is unknown.
pub(crate) fn ask<T>(env: &Env, question: impl Fn(&Names) -> T) -> Option<Option<T>> {
    let mut answer = None;
    env.context.with_opener(&mut |opener| {
        answer =
            Some(opener.map(|opener| question(&Names::in_frame(&Env::new(opener, env.language)))));
    });
    answer
}

/// What `name` is in the opener, if the frame is the body of a construct.
pub(crate) fn variable(env: &Env, name: &str) -> Option<Result<Value>> {
    let found = ask(env, |names| {
        let value = Evaluator::new(names).named(&Name::new(name.into()))?;
        // Only that thread can read its registers.
        match value.address().is_some() || value.is_optimized_out() {
            true => Ok(value),
            false => value.loaded(names.env)?.frozen(names.env),
        }
    })?;
    let gone = || {
        Error::Message(format!(
            "This construct does not use \"{name}\", and the frame that has it cannot be found. \
             \"backtrace\" shows why."
        ))
    };
    Some(found.unwrap_or_else(|| Err(gone())))
}

/// Completes a region's Fortran array or string `name`, shared or private, whose bounds are the opener's.
pub(crate) fn with_bounds(value: Value, name: &str, env: &Env) -> Value {
    let mut dimensions =
        std::iter::successors(value.ty().as_array(), |outer| outer.element.as_array());
    let is_incomplete = env.language == Language::Fortran
        && dimensions.any(|it| {
            it.extent == Extent::Variable
                || !it.is_placed
                || it.extent == Extent::Open && value.ty().is_string()
        });
    match is_incomplete.then(|| variable(env, name)?.ok()).flatten() {
        Some(original) if original.address() == value.address() => original,
        Some(original) if original.ty().as_array().is_some() => {
            value.with_type(original.ty().packed())
        }
        _ => value,
    }
}
