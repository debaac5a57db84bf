//! Names after `::`, whose qualifier is a namespace, a module, a class, a function or a file.

use symbols::{Die, dw};

use super::{Binding, Names, enumerator};
use crate::error::{bail, error};
use crate::types::{MAX_DEPTH, Role};
use crate::{Error, Result, Type, printable};

impl Names<'_> {
    pub(super) fn qualified(&self, qualifier: &str, name: &str) -> Result<Binding> {
        let shown = printable(name);
        if qualifier.is_empty() {
            let found = self.in_scopes(&[String::new()], name).or_else(|| self.symbol(name));
            return found.ok_or(Error::NoSymbol(shown));
        }
        if qualifier.matches("::").count() > MAX_DEPTH {
            bail!("The name is nested too deeply: the limit is {MAX_DEPTH} levels.");
        }
        let missing = || error!("No symbol \"{shown}\" in specified context.");
        if self.has_file(qualifier) {
            return self.in_file(qualifier, name).ok_or_else(missing);
        }
        match self.lookup(qualifier) {
            Ok(Binding::Namespace(namespace)) => {
                let found = self.in_scopes(std::slice::from_ref(&namespace), name);
                found.ok_or_else(|| {
                    error!("No symbol \"{shown}\" in namespace \"{}\".", printable(&namespace))
                })
            }
            Ok(Binding::Type(class)) => {
                self.in_class(&class, name).ok_or_else(|| error!("There is no field named {shown}"))
            }
            Ok(Binding::Functions(functions)) => functions
                .iter()
                .find_map(|function| self.in_block(function, name, 0))
                .ok_or_else(missing),
            // A variable may hide the scope's name.
            found => self
                .in_scopes(&[qualifier.into()], name)
                .ok_or_else(|| found.err().unwrap_or_else(missing)),
        }
    }

    fn in_class(&self, class: &Type, name: &str) -> Option<Binding> {
        if let Some(member) = class.find_member(name) {
            return Some(match member.die().filter(|_| member.role == Role::Static) {
                Some(die) => Binding::Variable {
                    die: crate::value::definition_of(die),
                    ty: member.ty(),
                    scope: None,
                },
                None => Binding::OfClass { class: class.clone(), name: name.into() },
            });
        }
        let nested = || {
            let (_, binding) = class.find_in_bases(|record| {
                let class = record.die()?;
                self.among(class.children(), name, class)
            })?;
            Some(binding)
        };
        let methods = || Some(Binding::Functions(class.find_methods(name)?.1));
        enumerator(class, name).or_else(methods).or_else(nested)
    }

    fn in_block(&self, block: &Die, name: &str, depth: usize) -> Option<Binding> {
        let mut entries = block.children();
        entries.extend(block.origin().iter().flat_map(Die::children));
        let mut inner =
            entries.iter().filter(|die| die.tag() == dw::DW_TAG_lexical_block && depth < MAX_DEPTH);
        self.among(entries.clone(), name, block)
            .or_else(|| inner.find_map(|block| self.in_block(block, name, depth + 1)))
    }
}
