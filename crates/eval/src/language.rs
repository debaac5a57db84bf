//! The source languages, and the types that they give to literals.

use crate::{Context, Type, Value};

/// The syntax of expressions, and the notation of values and types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// C, which also serves assembly and unknown languages.
    #[default]
    C,
    /// C++ and HIP.
    Cpp,
    /// Fortran.
    Fortran,
}

impl From<symbols::Language> for Language {
    fn from(language: symbols::Language) -> Self {
        match language {
            symbols::Language::Cpp => Self::Cpp,
            symbols::Language::Fortran => Self::Fortran,
            _ => Self::C,
        }
    }
}

impl Language {
    /// The language of the selected frame, or else of the main program.
    pub fn of(context: &dyn Context) -> Self {
        let of_main = || {
            let main = context.view().modules().first()?.module.main_function()?;
            Some(main.die().language())
        };
        let language = context.frame().and_then(|frame| frame.language()).or_else(of_main);
        language.map_or(Self::C, Self::from)
    }

    /// Its name in `set language`.
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cpp => "c++",
            Self::Fortran => "fortran",
        }
    }

    /// The result of a comparison.
    pub(crate) fn truth(self, truth: bool) -> Value {
        let ty = match self {
            Self::C => Type::int(),
            Self::Cpp => Type::bool(),
            Self::Fortran => Type::logical(),
        };
        Value::from_integer(ty, truth.into())
    }
}
