//! One unit of the `x` command.

use symbols::AddressSpace;

use super::{Encoding, Format, Options, Printer, scalar};
use crate::env::Env;
use crate::{Context, Result, Type, Value};

/// The text of the unit of `size` bytes at `address` in `options.format`, and the bytes that it
/// took. For a string, `size` is that of a character.
pub fn examine(
    context: &dyn Context,
    space: AddressSpace,
    address: u64,
    size: u64,
    options: &Options,
) -> Result<(String, u64)> {
    let env = Env::new(context, options.language);
    let mut printer = Printer::new(&env, options);
    let format = options.format.unwrap_or(Format::Hex);
    if format == Format::String {
        let prefix = ["", "u", "U"][(size as usize / 2).min(2)];
        let encoding = Encoding { width: size.clamp(1, 4) as usize, prefix };
        let length = printer.string_at(space, address, encoding);
        return Ok((printer.out, length));
    }
    let ty = match (format, size) {
        (Format::Float, 4) => Type::float(),
        (Format::Float, 8) => Type::double(),
        _ => Type::integer("unit", size.clamp(1, 16), true),
    };
    let unit = Value::at(ty, space, address);
    Ok((scalar::formatted(&unit, format, true, &env)?, size))
}
