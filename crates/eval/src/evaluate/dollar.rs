//! The value history, registers, and the debugger's own variables and functions.

use super::Evaluator;
use crate::error::{bail, error};
use crate::syntax::{History, Node};
use crate::value::Home;
use crate::{Result, Type, Value};

impl Evaluator<'_> {
    pub(super) fn history(&self, reference: History) -> Result<Value> {
        let length = self.env.context.history_length();
        let number = match reference {
            History::Back(0 | 1) if length == 0 => return Ok(Value::void()),
            History::Back(back) if back >= length => bail!("History does not go back to $${back}."),
            History::Back(back) => length - back,
            History::Absolute(number) => number,
        };
        let value = (number <= length).then(|| self.env.context.history_value(number)).flatten();
        let value = value.ok_or_else(|| error!("History has not yet reached ${number}."))?;
        // The register that it was in now holds something else.
        Ok(if value.address().is_none() && value.is_loaded() {
            value.with_home(Home::Nowhere)
        } else {
            value
        })
    }

    pub(super) fn dollar(&self, name: &str) -> Result<Value> {
        let value = match self.env.context.named_register(name)? {
            Some(register) => Value::from_bytes(Type::of_register(&register), register.bytes),
            None => self.env.context.convenience(name)?.unwrap_or_else(Value::void),
        };
        let home = Home::Dollar { name: name.into(), offset: 0, bits: None };
        Ok(if value.is_loaded() { value.with_home(home) } else { value })
    }

    pub(super) fn set_convenience(&self, name: &str, value: Value) -> Result<Value> {
        let value = value.loaded_if_small(self.env)?;
        if !self.env.dry.get() {
            self.env.context.set_convenience(name, value.clone())?;
        }
        Ok(value)
    }

    /// `None` if the debugger has no function `$name`.
    pub(super) fn convenience_function(
        &self,
        name: &str,
        arguments: &[Node],
    ) -> Option<Result<Value>> {
        let number = |number: usize| Value::integer(number as i64);
        Some(match (name, arguments) {
            ("_isvoid", [value]) => {
                self.value(value).map(|value| number(value.ty().is_void().into()))
            }
            ("_creal" | "_cimag", [value]) => {
                self.operand(value).and_then(|value| value.complex_part((name == "_cimag").into()))
            }
            ("_strlen", [text]) => self.text(text).map(|text| number(text.len())),
            ("_streq", [a, b]) => {
                self.text(a).and_then(|a| Ok(number((a == self.text(b)?).into())))
            }
            ("_isvoid" | "_creal" | "_cimag" | "_strlen" | "_streq", _) => {
                Err(error!("Wrong number of arguments for ${name}."))
            }
            _ => return None,
        })
    }

    /// The characters of an array, a C string or a `std::string`.
    fn text(&self, node: &Node) -> Result<Vec<u8>> {
        self.operand(node)?.to_whole_text(self.env)
    }
}
