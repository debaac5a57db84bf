//! What a name means at one place in the program.

mod global;
mod qualified;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use symbols::{Die, FileAddress, Module, Scope, ScopeKind, Symbol, SymbolKind, dw};

use crate::env::Env;
use crate::error::error;
use crate::evaluate::Evaluator;
use crate::syntax::Node;
use crate::types::{Kind, split_qualified};
use crate::{Error, Language, Result, Type, Value};

/// The places for which one name remembers its meaning.
const REMEMBERED: usize = 32;

/// A name in an expression. It is looked up once for each place where it is evaluated.
#[derive(Debug)]
pub(crate) struct Name {
    text: String,
    meanings: Mutex<Vec<(Site, Result<Binding>)>>,
}

/// All that a name's meaning depends on.
#[derive(Debug, PartialEq)]
struct Site {
    pc: Option<u64>,
    function: Option<Die>,
    modules: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Binding {
    /// `scope` is set if it lives in a frame.
    Variable {
        die: Die,
        ty: Type,
        scope: Option<Die>,
    },
    Constant(Value),
    /// HIP's `threadIdx` or one of its kin.
    Coordinates(&'static str),
    /// Overloads.
    Functions(Vec<Die>),
    Symbol {
        module: Arc<Module>,
        symbol: Symbol,
        ty: Type,
    },
    /// Reached from `this` through these members.
    OfThis {
        this: Die,
        scope: Die,
        path: Vec<String>,
    },
    /// `Class::member`, with no object.
    OfClass {
        class: Type,
        name: String,
    },
    Type(Type),
    Namespace(String),
}

/// The keyword before the name of a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    Struct,
    Union,
    Enum,
}

pub(crate) struct Names<'a> {
    pub(crate) env: &'a Env<'a>,
    /// Where to look, if not in the selected frame.
    place: Option<(&'a Arc<Module>, FileAddress)>,
    scopes: OnceCell<Vec<Scope>>,
    found: RefCell<HashMap<String, Result<Binding>>>,
}

impl Name {
    pub(crate) fn new(text: String) -> Self {
        Self { text, meanings: Mutex::default() }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }
}

impl Binding {
    /// The description of `strlen` is that of the function that picks its code, or of assembly.
    fn is_misdescribed(&self, name: &str) -> bool {
        let Self::Functions(dies) = self else { return false };
        dies.iter().any(|die| {
            let is_indirect = |symbol: &Symbol| symbol.kind == SymbolKind::IndirectFunction;
            die.language() == symbols::Language::Assembly
                || die.module().symbols_named(name).iter().any(is_indirect)
        })
    }

    fn module(&self) -> Option<&Arc<Module>> {
        match self {
            Self::Variable { die, .. } | Self::OfThis { this: die, .. } => Some(die.module()),
            Self::Functions(dies) => dies.first().map(Die::module),
            Self::Symbol { module, .. } => Some(module),
            _ => None,
        }
    }
}

impl<'a> Names<'a> {
    pub(crate) fn in_frame(env: &'a Env) -> Self {
        Self { env, place: None, scopes: OnceCell::new(), found: RefCell::default() }
    }

    pub(crate) fn at(env: &'a Env, module: &'a Arc<Module>, address: FileAddress) -> Self {
        Self { place: Some((module, address)), ..Self::in_frame(env) }
    }

    pub(crate) fn resolve(&self, name: &Name) -> Result<Binding> {
        let (None, Ok(mut meanings)) = (self.place, name.meanings.lock()) else {
            return self.lookup(&name.text);
        };
        let frame = self.env.frame();
        let site = Site {
            pc: frame.map(|frame| frame.lookup_pc()),
            function: frame
                .and_then(|frame| frame.function())
                .map(|function| function.die().clone()),
            modules: self.env.view().modules().len(),
        };
        if let Some((_, meaning)) = meanings.iter().rfind(|(known, _)| *known == site)
            && meaning
                .iter()
                .filter_map(Binding::module)
                .all(|module| self.env.loaded(module).is_some())
        {
            return meaning.clone();
        }
        if meanings.len() == REMEMBERED {
            meanings.clear();
        }
        let meaning = self.lookup(&name.text);
        meanings.push((site, meaning.clone()));
        meaning
    }

    pub(crate) fn lookup(&self, name: &str) -> Result<Binding> {
        if let Some(found) = self.found.borrow().get(name) {
            return found.clone();
        }
        let found = match split_qualified(name) {
            (Some(qualifier), last) => self.qualified(qualifier, last),
            (None, _) => {
                let found = self
                    .local(name)
                    .or_else(|| self.coordinates(name))
                    .or_else(|| self.visible(name));
                let found = found
                    .filter(|binding| !binding.is_misdescribed(name))
                    .or_else(|| self.symbol(name));
                found.ok_or_else(|| Error::NoSymbol(crate::printable(name)))
            }
        };
        self.found.borrow_mut().insert(name.into(), found.clone());
        found
    }

    /// Whether `name` is data, and so neither a type nor a template.
    pub(crate) fn is_object(&self, name: &str) -> bool {
        use Binding::{Constant, Coordinates, OfThis, Symbol, Variable};
        matches!(
            self.lookup(name),
            Ok(Variable { .. } | Constant(_) | Coordinates(_) | Symbol { .. } | OfThis { .. })
        )
    }

    pub(crate) fn find_type(&self, name: &str) -> Option<Type> {
        match self.lookup(name) {
            Ok(Binding::Type(ty)) => Some(ty),
            _ => None,
        }
    }

    pub(crate) fn type_of(&self, node: &Node) -> Result<Type> {
        match node {
            Node::Type(ty) => return Ok(ty.clone()),
            Node::Name(name) => {
                if let Binding::Namespace(name) = self.resolve(name)? {
                    let keyword = if self.is_fortran() { "module" } else { "namespace" };
                    return Ok(Type::unknown(&format!("{keyword} {name}")));
                }
            }
            _ => {}
        }
        Ok(Evaluator::new(self).without_effects(node)?.ty().clone())
    }

    pub(crate) fn innermost_scope_of(&self, root: &Node) -> Option<Die> {
        let mut used = Vec::new();
        let walked = root.walk(&mut |node| {
            if let Node::Name(name) | Node::Entry(name) = node
                && let Ok(
                    Binding::Variable { scope: Some(scope), .. } | Binding::OfThis { scope, .. },
                ) = self.resolve(name)
            {
                used.push(scope);
            }
            Ok(())
        });
        let innermost = self.scopes().iter().map(|scope| &scope.die).find(|die| used.contains(die));
        walked.ok().and(innermost.or(used.first()).cloned())
    }

    fn is_fortran(&self) -> bool {
        self.env.language == Language::Fortran
    }

    fn scopes(&self) -> &[Scope] {
        self.scopes.get_or_init(|| match self.place {
            Some((module, address)) => {
                // The variables of a function are not in scope in what was inlined into it.
                let mut is_inside = true;
                let mut scopes = module.scopes_at(address);
                scopes.retain(|scope| {
                    let is_visible = is_inside || scope.is_enclosing;
                    is_inside &= matches!(scope.kind, ScopeKind::Block);
                    is_visible
                });
                scopes
            }
            None => self.env.frame().map(|frame| frame.scopes()).unwrap_or_default(),
        })
    }

    /// HIP's headers declare these as empty objects, whose members the compiler turns into calls.
    fn coordinates(&self, name: &str) -> Option<Binding> {
        let name =
            ["threadIdx", "blockIdx", "blockDim", "gridDim"].into_iter().find(|it| *it == name)?;
        let is_programs = |die: &Die| {
            !Type::of(die)
                .stripped()
                .own_name()
                .is_some_and(|name| name.to_lowercase().starts_with("__hip"))
        };
        let is_on_gpu = self.scopes().first()?.die.module().gpu_name().is_some();
        let is_taken = || match self.visible(name) {
            Some(Binding::Variable { die, .. }) => is_programs(&die),
            _ => false,
        };
        (is_on_gpu && self.env.language == Language::Cpp && !is_taken())
            .then_some(Binding::Coordinates(name))
    }

    fn local(&self, name: &str) -> Option<Binding> {
        let in_scope = |scope: &Scope| self.among(scope.members(), name, &scope.die);
        // clang does not nest the body of a construct in its function, nor GCC always in its block.
        let in_opener = || crate::opener::ask(self.env, |opener| opener.local(name))??;
        let own = self.scopes().iter().find_map(in_scope).or_else(|| self.of_this(name));
        own.or_else(|| self.place.is_none().then(in_opener)?)
    }

    /// Whether the variables of `scope` are in the selected frame itself.
    pub(crate) fn is_own(&self, scope: &Die) -> bool {
        self.scopes().iter().any(|it| it.die == *scope && !it.is_enclosing)
    }

    /// What the entries of the block or function `scope` declare as `name`.
    fn among(&self, entries: Vec<Die>, name: &str, scope: &Die) -> Option<Binding> {
        entries.into_iter().find_map(|die| match die.tag() {
            dw::DW_TAG_common_block => self.among(die.children(), name, scope),
            dw::DW_TAG_imported_declaration => self.imported(&die, name),
            dw::DW_TAG_enumeration_type if !is_named(&die, name) => {
                enumerator(&Type::described_by(&die), name)
                    .filter(|_| !die.flag(dw::DW_AT_enum_class))
            }
            _ if !is_named(&die, name) => None,
            dw::DW_TAG_variable | dw::DW_TAG_formal_parameter | dw::DW_TAG_constant => {
                // An `extern` declaration may have less of the type than the definition.
                let definition = die.is_declaration().then(|| self.visible(name)).flatten();
                let scope = (!is_static(&die)).then(|| scope.clone());
                Some(definition.unwrap_or_else(|| Binding::Variable {
                    ty: Type::of(&die),
                    die,
                    scope,
                }))
            }
            _ => self.type_binding(&die),
        })
    }

    /// C keeps the tags of its structures apart from other names.
    fn type_binding(&self, die: &Die) -> Option<Binding> {
        let is_visible = match tag_of(die) {
            Some(_) => {
                self.env.language != Language::C || !matches!(die.language(), symbols::Language::C)
            }
            None => matches!(die.tag(), dw::DW_TAG_typedef | dw::DW_TAG_base_type),
        };
        is_visible.then(|| Binding::Type(Type::described_by(die)))
    }

    fn of_this(&self, name: &str) -> Option<Binding> {
        let scopes = self.scopes().iter().filter(|_| self.env.language == Language::Cpp);
        let (this, scope) = scopes
            .flat_map(|scope| scope.members().into_iter().zip(std::iter::repeat(&scope.die)))
            .find(|(die, _)| {
                die.name() == Some("this")
                    && matches!(die.tag(), dw::DW_TAG_variable | dw::DW_TAG_formal_parameter)
            })?;
        let has = |class: &Type| {
            class.path_to_member(name).is_some() || class.find_methods(name).is_some()
        };
        let class = Type::of(&this).target()?.clone();
        let path = if has(&class) {
            vec![name.into()]
        } else {
            // In clang's lambdas `this` is the closure, which holds the `this` that it captured.
            class.find_member("this")?.ty().target().filter(|class| has(class))?;
            vec!["this".into(), name.into()]
        };
        Some(Binding::OfThis { this, scope: scope.clone(), path })
    }

    pub(crate) fn find_tagged(&self, tag: Tag, name: &str) -> Option<Type> {
        let mut locals = self.scopes().iter().flat_map(Scope::members);
        let local = locals.find(|die| tag_of(die) == Some(tag) && is_named(die, name));
        Some(Type::described_by(&local.or_else(|| self.tagged(tag, name))?))
    }
}

fn tag_of(die: &Die) -> Option<Tag> {
    match die.tag() {
        dw::DW_TAG_structure_type | dw::DW_TAG_class_type => Some(Tag::Struct),
        dw::DW_TAG_union_type => Some(Tag::Union),
        dw::DW_TAG_enumeration_type => Some(Tag::Enum),
        _ => None,
    }
}

fn is_named(die: &Die, name: &str) -> bool {
    die.name().is_some_and(|own| {
        own == name
            || own.eq_ignore_ascii_case(name)
                && matches!(die.language(), symbols::Language::Fortran)
    })
}

/// Whether a function's variable has one address for all its calls.
fn is_static(variable: &Die) -> bool {
    let Some(symbols::Attribute::Expression(location)) = variable.attribute(dw::DW_AT_location)
    else {
        return variable.is_declaration();
    };
    let addresses = [dw::DW_OP_addr.0, dw::DW_OP_addrx.0, dw::DW_OP_GNU_addr_index.0];
    let is_thread_local =
        |op: &u8| [dw::DW_OP_form_tls_address.0, dw::DW_OP_GNU_push_tls_address.0].contains(op);
    match location.bytes() {
        [first, ..] if addresses.contains(first) => true,
        // An offset into the thread's block, and for a member of a common block one more after that.
        [first, rest @ ..] if *first == dw::DW_OP_const8u.0 => {
            rest.get(8).is_some_and(is_thread_local)
        }
        [first, rest @ ..] if *first == dw::DW_OP_const4u.0 => {
            rest.get(4).is_some_and(is_thread_local)
        }
        [first, .., last] => {
            [dw::DW_OP_constx.0, dw::DW_OP_GNU_const_index.0].contains(first)
                && is_thread_local(last)
        }
        _ => false,
    }
}

fn enumerator(ty: &Type, name: &str) -> Option<Binding> {
    let Kind::Enum(enumeration) = ty.kind() else { return None };
    let (_, number) =
        enumeration.enumerators.iter().find(|(own, _)| split_qualified(own).1 == name)?;
    Some(Binding::Constant(Value::from_integer(ty.clone(), *number)))
}

/// Where the code of a function starts in memory.
pub(crate) fn function_address(function: &Die, env: &Env) -> Result<u64> {
    let module = function.module();
    // A clone such as `f.isra.0` is described as `f`, but takes other arguments.
    let is_whole = |entry: &FileAddress| {
        module.symbol_at(*entry).is_none_or(|symbol| {
            !symbol.name.contains('.')
                || !matches!(function.language(), symbols::Language::C | symbols::Language::Cpp)
                || Some(&*symbol.name) == function.name()
        })
    };
    let own = env.loaded(module);
    if let Some((own, entry)) =
        own.zip(function.function().map(|code| code.entry()).filter(is_whole))
    {
        return Ok(own.to_loaded(entry));
    }
    let name = function.linkage_name().or(function.name()).unwrap_or_default();
    let mut modules = own.into_iter().chain(env.view().modules());
    let address = modules.find_map(|loaded| {
        Some(loaded.to_loaded(loaded.module.symbols_named(name).first()?.address))
    });
    let address = address.or(env.dry.get().then_some(0));
    address.ok_or_else(|| error!("Cannot evaluate function -- may be inlined"))
}
