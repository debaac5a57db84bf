//! A context that has only a program's file.

use eval::{
    CallArguments, Context, Expression, Language, Options, Register, ReturnRegisters, Value,
};
use symbols::{
    AddressSpace, Architecture, DebugSearch, Error, FileAddress, Frame, LoadedModule, Module,
    ThreadView,
};
use testkit::{Build, Program};

pub struct File {
    pub program: Program,
    modules: [LoadedModule; 1],
}

impl File {
    pub fn new() -> Self {
        Self::of(Build::new("data.cpp").flags("-no-pie").compile())
    }

    pub fn of(program: Program) -> Self {
        let module = Module::open(program.path(), &DebugSearch::default()).unwrap();
        Self { program, modules: [LoadedModule { module, bias: 0 }] }
    }

    /// What `print` shows, or the error.
    pub fn print(&self, text: &str, language: Language) -> String {
        let options = Options { language, ..Options::default() };
        let value = Expression::parse(text, language, self)
            .and_then(|expression| expression.evaluate(self));
        value
            .and_then(|value| eval::format_value(&value, self, &options))
            .unwrap_or_else(|error| error.to_string())
    }
}

impl ThreadView for File {
    fn architecture(&self) -> Architecture {
        self.modules[0].module.architecture()
    }

    fn register(&self, _: u16) -> symbols::Result<Vec<u8>> {
        Err(Error::NoFrame)
    }

    fn read_memory(&self, _: AddressSpace, address: u64, buffer: &mut [u8]) -> symbols::Result<()> {
        self.modules[0].module.read(FileAddress(address), buffer)
    }

    fn modules(&self) -> &[LoadedModule] {
        &self.modules
    }

    fn tls_address(&self, _: &LoadedModule, _: u64) -> symbols::Result<u64> {
        Err(Error::NoFrame)
    }

    fn lane(&self) -> u32 {
        0
    }
}

fn no_process<T>() -> eval::Result<T> {
    Err(Error::NoFrame.into())
}

impl Context for File {
    fn view(&self) -> &dyn ThreadView {
        self
    }

    fn frame(&self) -> Option<Frame> {
        None
    }

    fn write_memory(&self, _: AddressSpace, _: u64, _: &[u8]) -> eval::Result<()> {
        no_process()
    }

    fn write_register(&self, _: u16, _: &[u8]) -> eval::Result<()> {
        no_process()
    }

    fn named_register(&self, _: &str) -> eval::Result<Option<Register>> {
        Ok(None)
    }

    fn write_named_register(&self, _: &str, _: &[u8]) -> eval::Result<()> {
        no_process()
    }

    fn history_length(&self) -> u64 {
        0
    }

    fn history_value(&self, _: u64) -> Option<Value> {
        None
    }

    fn convenience(&self, _: &str) -> eval::Result<Option<Value>> {
        Ok(None)
    }

    fn set_convenience(&self, _: &str, _: Value) -> eval::Result<()> {
        Ok(())
    }

    fn call_function(&self, _: u64, _: CallArguments) -> eval::Result<ReturnRegisters> {
        no_process()
    }
}
