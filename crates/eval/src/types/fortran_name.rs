//! Types in Fortran's notation.

use super::{Array, Extent, Flavor, Kind, Type};
use crate::Value;
use crate::env::Env;

pub(super) fn fortran_name(ty: &Type) -> String {
    declaration(ty, "", &base_name)
}

/// As `ptype` shows it. The components of an `object` of the type have the bounds they have now.
pub(crate) fn fortran_definition(ty: &Type, object: Option<(&Value, &Env)>) -> String {
    declaration(ty, "", &|base| {
        let Some(record) = base.as_record() else { return base_name(base) };
        let mut text = base_name(base) + "\n";
        for member in record.members() {
            let object = object.filter(|(value, _)| value.ty().as_record().is_some());
            let component = object.and_then(|(value, env)| value.member(member, env).ok());
            let ty = component.map_or_else(|| member.ty(), |component| component.ty().clone());
            text += &format!("    {}\n", declaration(&ty, &member.name, &base_name));
        }
        text + "End " + &base_name(base)
    })
}

fn base_name(ty: &Type) -> String {
    let name = ty.own_name().unwrap_or_default();
    match ty.kind() {
        Kind::Record(_) => format!("Type {name}"),
        Kind::Array(string) => {
            string.count().map_or("character*(*)".into(), |n| format!("character*{n}"))
        }
        _ => name.into(),
    }
}

fn declaration(ty: &Type, name: &str, base: &dyn Fn(&Type) -> String) -> String {
    let ty = ty.stripped();
    let label = if name.is_empty() { String::new() } else { format!(" :: {name}") };
    let gap = if name.is_empty() { " " } else { "" };
    let dimensions: Vec<_> = ty.dimensions().collect();
    match (ty.kind(), dimensions.first().zip(dimensions.last())) {
        (Kind::Pointer { target, .. }, _) => {
            format!("PTR TO -> ( {} )", declaration(target, name, base))
        }
        (Kind::Reference { target, .. }, _) => {
            format!("REF TO -> ( {} )", declaration(target, name, base))
        }
        (Kind::Function(signature), _) if ty.own_name().is_none() => {
            let parameters: Vec<_> = signature.parameters.iter().map(fortran_name).collect();
            let list = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
            format!("{}{label}{gap}({list})", fortran_name(&signature.returns))
        }
        (_, Some((outermost, innermost))) => {
            let attribute =
                if outermost.flavor == Flavor::Allocatable { ", allocatable" } else { "" };
            let bounds: Vec<_> =
                dimensions.iter().rev().map(|dimension| bounds(dimension)).collect();
            format!(
                "{}{attribute}{label}{gap}({})",
                declaration(&innermost.element, "", base),
                bounds.join(",")
            )
        }
        _ => base(ty) + &label,
    }
}

fn bounds(dimension: &Array) -> String {
    let upper = match dimension.upper() {
        Some(upper) => upper.to_string(),
        None if dimension.extent == Extent::Open => "*".into(),
        None => return ":".into(),
    };
    if dimension.lower == 1 { upper } else { format!("{}:{upper}", dimension.lower) }
}
