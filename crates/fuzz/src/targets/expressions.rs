//! An expression is parsed, typed, evaluated, printed and expanded, in a real frame or with none.
//!
//! The input's first byte chooses the program and so the language: `0` to `3` in its core, and `4` to
//! `7` with only its file. The second chooses the format.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use eval::{
    CallArguments, Context, Expression, Format, Language, Options, Part, Register, Result,
    ReturnRegisters, Value,
};
use symbols::{AddressSpace, Frame, ThreadView};

use crate::fixtures::{self, Stopped};
use crate::input::Input;
use crate::session;

static PLACES: [&LazyLock<Stopped>; 4] =
    [&fixtures::IN_C, &fixtures::IN_CLASSES, &fixtures::IN_CONTAINERS, &fixtures::IN_FORTRAN];

thread_local! {
    static CONSOLES: RefCell<Vec<cli::Console>> = {
        let ways = [session::console_in, session::console_for];
        Vec::from_iter(ways.into_iter().flat_map(|open| PLACES.map(|it| open(it)))).into()
    };
}

/// What takes a count or a bound, or can overflow. The mutator replaces the numbers.
const OF_C: &str = "1 / 2; 1 % 2; 1 << 2; 1 >> 2; -1 * 2; 1 - 2; 1 + 2; 1 ? 2 : 3; 1 = 2; 1[2]; *1@2; \
    (char[2])1; (__int128)1 * 2; (unsigned __int128)1; (long double)1; {int[2][3]}1; {1, 2}; \
    sizeof(int[2][3]); (long *)1 + 2; (long *)1 - (long *)2; $$1; $a = 1, $a <<= 2, $a--; 1(2); \
    (int *)local#1 + 2; operator+(1, 2); \
    \"%1.2f %3s\", 1, 2";
const OF_FORTRAN: &str = "1 ** 2; 1 / 2; mod(1, 2); modulo(1, 2); abs(1); floor(1); cmplx(1, 2); \
    vector(1:2:3); matrix(1:2:3, 4:5:6); word(1:2); 1(2:3); size(matrix, 1); lbound(1, 2); \
    1 .and. 2; 1 = 2; 1_8; character*2";

/// The expressions that the tests compare with gdb's, and arithmetic.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (number, place) in PLACES.iter().enumerate() {
        let script = std::fs::read_to_string(place.program.source().with_extension("gdb")).unwrap();
        let arithmetic = if number == 3 { OF_FORTRAN } else { OF_C }.split("; ");
        seeds.extend(arithmetic.map(|text| format!("{number}  {text}").into()));
        let commands =
            script.lines().filter_map(|line| line.split(" ==> ").next()?.split_once(' '));
        for (command, text) in commands.filter(|(it, _)| it.starts_with(['p', 'w', 'o'])) {
            let letter = command.split_once('/').map_or(" ", |(_, letters)| &letters[..1]);
            seeds.push(format!("{number}{letter} {text}").into());
        }
    }
    let without_core = |seed: &Vec<u8>| [&[seed[0] + PLACES.len() as u8], &seed[1..]].concat();
    seeds.extend(Vec::from_iter(seeds.iter().step_by(4).map(without_core)));
    seeds
}

pub fn run(input: &[u8]) -> bool {
    let mut input = Input(input);
    let (number, letter) = (usize::from(input.byte()), char::from(input.byte()));
    let text = String::from_utf8_lossy(input.0);
    CONSOLES.with_borrow_mut(|consoles| {
        let core = &consoles[number % (2 * PLACES.len())].engine().context();
        let context = &Pretence { core, variables: RefCell::default() };
        let language = Language::of(context);
        let _ = eval::printf(&text, language, context);
        let Ok(expression) = Expression::parse(&text, language, context) else { return false };
        let _ = (expression.whatis(context), expression.ptype(context));
        let _ = (expression.uses_frame(context), expression.is_true(context));
        let Ok(value) = expression.evaluate(context) else { return false };

        let (format, is_unusual) = (Format::from_letter(letter), letter.is_uppercase());
        let (raw, pretty, object) = (letter == 'r', is_unusual, is_unusual);
        let options = Options { language, format, raw, pretty, object, ..Options::default() };
        let shown = eval::format_value(&value, context, &options).unwrap_or_default();
        assert!(!shown.contains('\x1b'), "the text could drive a terminal");
        let part = Part::new(String::new(), Ok(value), Some(text.into()));
        for part in part.parts(0..3, context, language) {
            part.shape(context, language);
        }
        true
    })
}

/// A core in which writes and calls seem to work. It leaves nothing behind for the next input.
struct Pretence<'a> {
    core: &'a dyn Context,
    variables: RefCell<HashMap<String, Value>>,
}

impl Context for Pretence<'_> {
    fn view(&self) -> &dyn ThreadView {
        self.core.view()
    }

    fn frame(&self) -> Option<Frame> {
        self.core.frame()
    }

    fn write_memory(&self, _: AddressSpace, _: u64, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn write_register(&self, _: u16, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn named_register(&self, name: &str) -> Result<Option<Register>> {
        self.core.named_register(name)
    }

    fn write_named_register(&self, _: &str, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn history_length(&self) -> u64 {
        2
    }

    fn history_value(&self, number: u64) -> Option<Value> {
        Some(if number == 1 { Value::integer(i64::MIN) } else { Value::from_string(b"text") })
    }

    fn convenience(&self, name: &str) -> Result<Option<Value>> {
        let own = self.variables.borrow().get(name).cloned();
        own.map_or_else(|| self.core.convenience(name), |value| Ok(Some(value)))
    }

    fn set_convenience(&self, name: &str, value: Value) -> Result<()> {
        self.variables.borrow_mut().insert(name.into(), value);
        Ok(())
    }

    fn call_function(&self, _: u64, arguments: CallArguments) -> Result<ReturnRegisters> {
        Ok(ReturnRegisters { integer: [arguments.stack_pointer, 1], ..Default::default() })
    }
}
