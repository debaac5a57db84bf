//! An expression that is parsed once and evaluated many times.

use std::sync::Arc;

use symbols::{AddressSpace, Die, FileAddress, Module};

use crate::env::Env;
use crate::evaluate::{Evaluator, is_intrinsic};
use crate::names::Names;
use crate::syntax::{self, Node};
use crate::{Context, Error, Language, Result, Type, Value};

/// A parsed expression. Its names are bound in the frame where it is evaluated.
#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    language: Language,
    root: Arc<Node>,
}

/// Memory that an evaluation read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryRange {
    /// The address space.
    pub space: AddressSpace,
    /// The first byte.
    pub address: u64,
    /// The number of bytes.
    pub size: u64,
}

impl Expression {
    /// Parses `text`, which may also be a type name, and checks that its names are in scope.
    pub fn parse(text: &str, language: Language, context: &dyn Context) -> Result<Self> {
        let env = Env::new(context, language);
        Self::parse_with(text, &Names::in_frame(&env))
    }

    /// The same in the scopes at `address`, with no frame. `module` need not be loaded.
    pub fn parse_at(
        text: &str,
        language: Language,
        context: &dyn Context,
        module: &Arc<Module>,
        address: FileAddress,
    ) -> Result<Self> {
        let env = Env::new(context, language);
        Self::parse_with(text, &Names::at(&env, module, address))
    }

    fn parse_with(text: &str, names: &Names) -> Result<Self> {
        let language = names.env.language;
        let root = syntax::parse(text, language, names)?;
        root.walk(&mut |node| match node {
            Node::Name(name) | Node::Entry(name) => match names.resolve(name) {
                Err(Error::NoSymbol(_)) if is_intrinsic(language, name.text()) => Ok(()),
                result => result.map(drop),
            },
            _ => Ok(()),
        })?;
        Ok(Self { text: text.trim().into(), language, root: Arc::new(root) })
    }

    /// The text that was parsed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The language that it was parsed in.
    pub fn language(&self) -> Language {
        self.language
    }

    /// Its value, of which nothing may have been read yet: see [`Value::snapshot`].
    pub fn evaluate(&self, context: &dyn Context) -> Result<Value> {
        let env = Env::new(context, self.language);
        Evaluator::new(&Names::in_frame(&env)).value(&self.root)
    }

    /// Stores its value in `target`, and gives that as it is afterwards.
    pub fn assign_to(&self, target: &Value, context: &dyn Context) -> Result<Value> {
        let env = Env::new(context, self.language);
        let (target, source) = (Node::Literal(target.clone()), || self.evaluate(context));
        Ok(Evaluator::new(&Names::in_frame(&env)).assign(None, &target, source)?.1)
    }

    /// The x86-64 registers, by name, that make its value the result of `function`.
    pub fn as_result_of(
        &self,
        function: &Die,
        context: &dyn Context,
    ) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let env = Env::new(context, self.language);
        Evaluator::new(&Names::in_frame(&env)).place_result(self.evaluate(context)?, function, &env)
    }

    /// Whether it holds, as a breakpoint's condition.
    pub fn is_true(&self, context: &dyn Context) -> Result<bool> {
        let env = Env::new(context, self.language);
        Evaluator::new(&Names::in_frame(&env)).truth(&self.root)
    }

    /// It as a condition that a simulated GPU can test at the pc of the context's wave, if it is
    /// simple enough.
    pub fn compile(&self, context: &dyn Context) -> Option<gpu::Formula> {
        let env = Env::new(context, self.language);
        Evaluator::new(&Names::in_frame(&env)).compile(&self.root)
    }

    /// A snapshot of its value, and the memory that this depends on, even if reading it failed.
    pub fn evaluate_watching(&self, context: &dyn Context) -> (Result<Value>, Vec<MemoryRange>) {
        let env = Env::new(context, self.language).recording();
        let value = Evaluator::new(&Names::in_frame(&env)).value(&self.root);
        let value = value.and_then(|value| value.referent(&env)?.loaded(&env));
        (value, env.into_reads())
    }

    /// The innermost of the frame's scopes whose automatic variables it names, if it names any.
    pub fn local_scope(&self, context: &dyn Context) -> Option<Die> {
        let env = Env::new(context, self.language);
        Names::in_frame(&env).innermost_scope_of(&self.root)
    }

    /// Whether it names a variable that dies with the selected frame.
    pub fn uses_frame(&self, context: &dyn Context) -> bool {
        self.local_scope(context).is_some()
    }

    /// Whether its outermost operator assigns; `set` warns otherwise.
    pub fn is_assignment(&self) -> bool {
        matches!(*self.root, Node::Assign(..) | Node::Postfix(..) | Node::Comma(..))
    }

    /// Its type, found with no side effect.
    pub fn static_type(&self, context: &dyn Context) -> Result<Type> {
        let env = Env::new(context, self.language);
        Names::in_frame(&env).type_of(&self.root)
    }

    /// What `whatis` prints after `type = `. A typedef's name is unrolled by one level.
    pub fn whatis(&self, context: &dyn Context) -> Result<String> {
        let ty = self.static_type(context)?;
        let is_type_name = matches!(*self.root, Node::Type(_));
        Ok(if is_type_name { ty.unrolled() } else { &ty }.brief_name(self.language))
    }

    /// What `ptype` prints after `type = `.
    pub fn ptype(&self, context: &dyn Context) -> Result<String> {
        let env = Env::new(context, self.language);
        let names = Names::in_frame(&env);
        if self.language == Language::Fortran && !matches!(*self.root, Node::Type(_)) {
            let object = Evaluator::new(&names).without_effects(&self.root)?;
            return Ok(crate::types::fortran_definition(object.ty(), Some((&object, &env))));
        }
        Ok(names.type_of(&self.root)?.definition(self.language))
    }
}
