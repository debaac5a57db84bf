//! Compiles a condition into a formula that a simulated GPU can test by itself.
//!
//! The formula must be zero only where the evaluator finds the condition false without an error.
//! So `None`, for "no formula", is the answer to all that is not plainly the same in both.

mod numbers;
mod variables;

use gpu::{Coordinate, Domain, Formula, Operand, Operation, Term, TermId};
use numbers::Number;
use symbols::{AddressSpace, Location};

use super::Evaluator;
use crate::names::{Binding, Name};
use crate::syntax::{Binary, Cast, Node, Unary};
use crate::types::{Array, Kind, Position, Role};
use crate::{Type, Value};

/// A value whose type is known now, and whose contents are known in the wave.
struct Object {
    ty: Type,
    source: Source,
}

enum Source {
    Computed(Operand),
    /// At an address that the wave computes.
    Memory(AddressSpace, Operand),
    /// At this location for lane 0. With `follows_lane`, the others have their own words of the
    /// vector registers in it.
    Located {
        location: Location,
        follows_lane: bool,
    },
}

impl From<Number> for Object {
    fn from(Number { ty, term }: Number) -> Self {
        Self { ty, source: Source::Computed(term) }
    }
}

struct Compiler<'a> {
    evaluator: &'a Evaluator<'a>,
    guards: Vec<(u8, u32)>,
    /// The reads that the lanes which come this far have been seen to repeat.
    repeated: Vec<variables::Read>,
    terms: Vec<Term>,
}

impl Evaluator<'_> {
    /// The formula of a condition in the frame, which is that of a wave at a breakpoint.
    pub(crate) fn compile(&self, condition: &Node) -> Option<Formula> {
        let (guards, repeated, terms) = Default::default();
        let mut compiler = Compiler { evaluator: self, guards, repeated, terms };
        let truth = compiler.truth(condition)?;
        Some(Formula { guards: compiler.guards, terms: compiler.terms, truth })
    }
}

/// Whether an object of this type needs nothing read to tell its layout.
fn is_static(ty: &Type) -> bool {
    !ty.is_dynamic() && !ty.target().is_some_and(|it| it.is_dynamic() || it.is_string())
}

impl Compiler<'_> {
    fn append(&mut self, term: Term) -> Option<TermId> {
        let id = self.terms.len().try_into().ok()?;
        self.terms.push(term);
        Some(id)
    }

    /// The value of a term, which is added unless that value is known now.
    fn push(&mut self, term: Term) -> Option<Operand> {
        use Operand::Constant;
        Some(match term {
            Term::Convert(how, Constant(a)) => Constant(how.of(a)),
            Term::Combine(how, Constant(a), Constant(b)) => Constant(how.of(a, b)),
            Term::Require(Constant(a), bits) if a == bits => Constant(a),
            _ => Operand::Term(self.append(term)?),
        })
    }

    /// `how` is a comparison, or an operation on integers.
    fn with_constant(&mut self, how: Operation, term: Operand, bits: u64) -> Option<Operand> {
        match (how, bits) {
            (Operation::Add(_) | Operation::Subtract(_) | Operation::ShiftLeft, 0)
            | (Operation::Multiply(_), 1) => Some(term),
            _ => self.push(Term::Combine(how, term, Operand::Constant(bits))),
        }
    }

    /// Leaves the wave to the debugger unless a comparison with a constant holds.
    fn require(&mut self, how: Operation, term: Operand, bits: u64) -> Option<Operand> {
        let holds = self.with_constant(how, term, bits)?;
        self.push(Term::Require(holds, 1))
    }

    /// A term that is zero just if `node` is false.
    fn truth(&mut self, node: &Node) -> Option<Operand> {
        let number = self.number(node)?;
        match number.domain() {
            Domain::Float => self.with_constant(Operation::NotEqual(Domain::Float), number.term, 0),
            _ => Some(number.term),
        }
    }

    fn logical(&self, term: Operand) -> Number {
        Number { ty: self.evaluator.env.language.truth(true).ty().clone(), term }
    }

    fn number(&mut self, node: &Node) -> Option<Number> {
        let object = self.operand(node)?;
        self.read(object)
    }

    fn operand(&mut self, node: &Node) -> Option<Object> {
        let object = self.object(node)?;
        if object.ty.is_reference() { self.pointee(object) } else { Some(object) }
    }

    fn object(&mut self, node: &Node) -> Option<Object> {
        Some(match node {
            Node::Literal(value) => self.constant(value)?,
            Node::Name(name) => self.named(name)?,
            Node::Dollar(name) if name == "_lane" => {
                Number { ty: Type::int(), term: self.push(Term::Lane)? }.into()
            }
            Node::Unary(Unary::Dereference, pointer) => {
                let pointer = self.operand(pointer)?;
                self.pointee(pointer)?
            }
            Node::Unary(Unary::Not, operand) => {
                let truth = self.truth(operand)?;
                let term = self.with_constant(Operation::Equal(Domain::Unsigned), truth, 0)?;
                self.logical(term).into()
            }
            Node::Unary(operator, operand) => {
                let operand = self.number(operand)?;
                self.unary(*operator, operand)?.into()
            }
            Node::Binary(operator, a, b) => {
                let (a, b) = (self.number(a)?, self.number(b)?);
                self.binary(*operator, a, b)?.into()
            }
            Node::And(a, b) => self.short_circuit(true, a, b)?.into(),
            Node::Or(a, b) => self.short_circuit(false, a, b)?.into(),
            Node::Cast(Cast::Convert, ty, operand) => {
                let operand = self.number(operand)?;
                self.convert(&operand, ty)?.into()
            }
            Node::Member { object, name, .. } => self.member_of(object, name)?,
            Node::Index(array, index) => self.index(array, index)?,
            Node::Call(callee, arguments) if self.evaluator.is_fortran() => match &arguments[..] {
                [a, b] if self.is_mod(callee) => {
                    let (a, b) = (self.number(a)?, self.number(b)?);
                    self.binary(Binary::Remainder, a, b)?.into()
                }
                _ => self.subscripted(callee, arguments)?,
            },
            _ => return None,
        })
    }

    /// Whether it names Fortran's intrinsic, and nothing of the program's.
    fn is_mod(&self, callee: &Node) -> bool {
        matches!(callee, Node::Name(name) if name.text().eq_ignore_ascii_case("mod")
            && self.evaluator.names.resolve(name).is_err())
    }

    fn short_circuit(&mut self, is_and: bool, a: &Node, b: &Node) -> Option<Number> {
        let left = self.truth(a)?;
        let enter = self.append(Term::Enter { left, is_and, leave: 0 })?;
        let repeated_by_all = self.repeated.len();
        let right = self.truth(b)?;
        self.repeated.truncate(repeated_by_all);
        let leave = self.append(Term::Leave { enter, right })?;
        self.terms[usize::from(enter)] = Term::Enter { left, is_and, leave };
        Some(self.logical(Operand::Term(leave)))
    }

    fn constant(&mut self, value: &Value) -> Option<Object> {
        let location = Location::value(value.known_bytes()?.to_vec());
        let source = Source::Located { location, follows_lane: false };
        Some(Object { ty: value.ty().clone(), source })
    }

    fn named(&mut self, name: &Name) -> Option<Object> {
        match self.evaluator.names.resolve(name).ok()? {
            Binding::Variable { die, ty, .. } => self.variable(&die, &ty),
            Binding::Constant(value) => self.constant(&value),
            Binding::OfThis { this, path, .. } => {
                let this = self.variable(&this, &Type::of(&this))?;
                path.iter().try_fold(this, |pointer, name| {
                    let object = self.pointee(pointer)?;
                    self.member(object, name)
                })
            }
            _ => None,
        }
    }

    fn pointee(&mut self, pointer: Object) -> Option<Object> {
        let (Kind::Pointer { target, space } | Kind::Reference { target, space, .. }) =
            pointer.ty.kind()
        else {
            return None;
        };
        let space = if *space == AddressSpace::GLOBAL { AddressSpace::GENERIC } else { *space };
        let ty = Some(target.clone()).filter(is_static)?;
        Some(Object { ty, source: Source::Memory(space, self.read(pointer)?.term) })
    }

    fn member_of(&mut self, object: &Node, name: &str) -> Option<Object> {
        if let Node::Name(object) = object
            && let Ok(Binding::Coordinates(which)) = self.evaluator.names.resolve(object)
        {
            let which = match which {
                "threadIdx" => Coordinate::WorkItem,
                "blockIdx" => Coordinate::Workgroup,
                "blockDim" => Coordinate::WorkgroupSize,
                _ => Coordinate::Workgroups,
            };
            let axis = ["x", "y", "z"].iter().position(|axis| *axis == name)?;
            let term = self.push(Term::Coordinate(which, axis as u8))?;
            return Some(Number { ty: Type::unsigned(), term }.into());
        }
        let mut object = self.operand(object)?;
        // A class may have an operator `->`, and gfortran's wrappers have rules of their own.
        let is_wrapper = |ty: &Type| ty.own_name().is_some_and(|it| it.starts_with("__class_"));
        if object.ty.find_methods("operator->").is_some() {
            return None;
        }
        while object.ty.is_indirect() {
            object = self.pointee(object)?;
        }
        if is_wrapper(&object.ty) { None } else { self.member(object, name) }
    }

    fn member(&mut self, object: Object, name: &str) -> Option<Object> {
        let path = object.ty.as_record().and_then(|_| object.ty.path_to_member(name))?;
        path.iter().try_fold(object, |object, member| {
            let (Position::Bits(bits), None, Role::Field | Role::Base) =
                (&member.position, member.bits, member.role)
            else {
                return None;
            };
            let source = match object.source {
                Source::Memory(space, address) => {
                    let add = Operation::Add(Domain::Unsigned);
                    Source::Memory(space, self.with_constant(add, address, bits / 8)?)
                }
                Source::Located { location, follows_lane } => {
                    Source::Located { location: location.offset_by(bits / 8 * 8), follows_lane }
                }
                Source::Computed(_) => return None,
            };
            Some(Object { ty: Some(member.ty()).filter(is_static)?, source })
        })
    }

    fn index(&mut self, array: &Node, index: &Node) -> Option<Object> {
        let object = self.operand(array)?;
        if object.ty.as_array().is_some() {
            return self.element(object, index, false);
        }
        let pointer = self.read(object).filter(|it| it.ty.is_pointer())?;
        let index = self.number(index)?;
        let moved = self.binary(Binary::Add, pointer, index)?;
        self.pointee(moved.into())
    }

    fn subscripted(&mut self, array: &Node, subscripts: &[Node]) -> Option<Object> {
        let array = self.operand(array).filter(|it| !it.ty.is_string())?;
        if array.ty.dimensions().count() != subscripts.len() || subscripts.is_empty() {
            return None;
        }
        subscripts.iter().rev().try_fold(array, |array, index| self.element(array, index, true))
    }

    /// An element of an array in memory. Fortran checks the index, and C does not.
    fn element(&mut self, object: Object, index: &Node, is_checked: bool) -> Option<Object> {
        let is_laid_out = |it: &&Array| {
            it.is_placed && it.element.as_array().is_none_or(|row| row.count().is_some())
        };
        let array = object.ty.as_array().filter(is_laid_out)?;
        let (space, first) = match object.source {
            Source::Memory(space, address) => (space, address),
            Source::Located { location, .. } => {
                let (space, address) = location.address()?;
                (space, Operand::Constant(address))
            }
            Source::Computed(_) => return None,
        };
        let index = self.number(index).filter(|it| it.ty.is_integral())?;
        let wrapping = Domain::Unsigned;
        let index =
            self.with_constant(Operation::Subtract(wrapping), index.term, array.lower as u64)?;
        if is_checked {
            self.require(Operation::Less(wrapping), index, array.count()?)?;
        }
        let offset =
            self.with_constant(Operation::Multiply(wrapping), index, array.step() as u64)?;
        let address = self.push(Term::Combine(Operation::Add(wrapping), first, offset))?;
        Some(Object { ty: array.element.clone(), source: Source::Memory(space, address) })
    }
}
