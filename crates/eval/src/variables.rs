//! The variables of a frame, as `info locals`, `info args` and a backtrace list them.

use symbols::{Die, Scope, ScopeKind, dw};

use crate::env::Env;
use crate::{Context, Language, Result, Type, Value};

/// A variable's name, with its value or the reason that it has none.
pub type Variable = (String, Result<Value>);

/// The frame's local variables, those of the innermost block first. `None` without debug
/// information.
pub fn locals(context: &dyn Context) -> Option<Vec<Variable>> {
    let env = frame_env(context);
    let scopes = own_scopes(&env)?;
    let is_shown = |die: &Die| !(env.language == Language::Fortran && is_compiler_made(die));
    let with_common = |scope: &Scope| {
        let blocks = scope.members().into_iter().filter(|die| die.tag() == dw::DW_TAG_common_block);
        blocks.flat_map(|block| block.children()).chain(scope.variables()).collect::<Vec<_>>()
    };
    let variables = scopes.iter().flat_map(with_common).filter(is_shown);
    Some(variables.filter_map(|die| variable(&die, &env)).collect())
}

/// The frame's arguments, as `info args` lists them. `None` without debug information.
pub fn arguments(context: &dyn Context) -> Option<Vec<Variable>> {
    let env = frame_env(context);
    Some(parameters(&env)?.iter().filter_map(|die| variable(die, &env)).collect())
}

/// The frame's arguments as a backtrace lists them. Where the value on entry is known, the name is
/// `x=x@entry` if it is unchanged; otherwise `x` is followed by `x@entry`.
pub fn frame_arguments(context: &dyn Context) -> Vec<Variable> {
    let env = frame_env(context);
    let mut list = Vec::new();
    for die in parameters(&env).unwrap_or_default() {
        let Some((name, value)) = variable(&die, &env) else { continue };
        let contents =
            |value: &Value| value.complete_bytes(&env).ok().filter(|bytes| !bytes.is_empty());
        let entry = die.may_have_entry_value().then(|| Value::at_entry(&die, &env).ok()).flatten();
        match entry.and_then(|entry| Some((contents(&entry)?, entry))) {
            None => list.push((name, value)),
            Some((bytes, _)) if value.as_ref().ok().and_then(contents).as_ref() == Some(&bytes) => {
                list.push((format!("{name}={name}@entry"), value));
            }
            Some((_, entry)) => {
                list.extend([(name.clone(), value), (format!("{name}@entry"), Ok(entry))]);
            }
        }
    }
    list
}

fn frame_env(context: &dyn Context) -> Env<'_> {
    let language = context.frame().and_then(|frame| frame.language());
    Env::new(context, language.map_or(Language::C, Language::from))
}

fn own_scopes(env: &Env) -> Option<Vec<Scope>> {
    let mut scopes = env.frame()?.scopes();
    scopes.retain(|scope| !scope.is_enclosing);
    (!scopes.is_empty()).then_some(scopes)
}

fn parameters(env: &Env) -> Option<Vec<Die>> {
    let scopes = own_scopes(env)?;
    Some(scopes.iter().find(|scope| !matches!(scope.kind, ScopeKind::Block))?.parameters())
}

/// gfortran's bounds, strides and temporaries, such as `ubound.3`, are not the user's variables.
fn is_compiler_made(die: &Die) -> bool {
    die.flag(dw::DW_AT_artificial)
        && die.name().is_some_and(|name| name.contains('.'))
        && !Type::of(die).is_indirect()
}

fn variable(die: &Die, env: &Env) -> Option<Variable> {
    // An OpenMP region has the assumed-shape array `u` as the bare pointer `u.0`.
    if let Some((array, _)) =
        die.name()?.split_once('.').filter(|_| env.language == Language::Fortran)
        && let Some(Ok(value)) = crate::opener::variable(env, array)
    {
        return Some((crate::printable(array), Ok(value)));
    }
    let (name, value) = (die.name()?, Value::of_variable(die, &Type::of(die), env));
    Some((crate::printable(name), value.map(|value| crate::opener::with_bounds(value, name, env))))
}
