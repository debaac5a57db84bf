//! What a request is, and how one can fail.

pub use cli::Failure as Error;
use serde::Deserialize;
use serde::de::DeserializeOwned;
pub use serde_json::Value as Json;

/// By default, the body of a response.
pub type Result<T = Json> = std::result::Result<T, Error>;

macro_rules! error {
    ($($text:tt)*) => { $crate::protocol::Error::Refused(format!($($text)*)) };
}

macro_rules! bail {
    ($($text:tt)*) => { return Err($crate::protocol::error!($($text)*)) };
}

pub(crate) use {bail, error};

/// What a response repeats of its request.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Ticket {
    pub seq: i64,
    pub command: String,
}

pub struct Request {
    pub ticket: Ticket,
    arguments: Json,
}

/// What the editor has sent.
pub enum Incoming {
    Request(Request),
    /// With as much of a ticket as could be read.
    Malformed(Ticket, String),
    /// The end of the input.
    End,
}

impl Incoming {
    pub fn parse(body: &[u8]) -> Self {
        let mut message: Json = match serde_json::from_slice(body) {
            Ok(message) => message,
            Err(cause) => {
                let why = format!("The message is not JSON: {cause}.");
                return Self::Malformed(Ticket::default(), why);
            }
        };
        let (seq, command) = (message["seq"].as_i64(), message["command"].as_str());
        let ticket = Ticket { seq: seq.unwrap_or(0), command: command.unwrap_or("").into() };
        if seq.is_none() || command.is_none() || message["type"] != "request" {
            let why = "A message must have a \"seq\", a \"command\" and the \"type\" request.";
            return Self::Malformed(ticket, why.into());
        }
        let arguments = match message["arguments"].take() {
            Json::Null => serde_json::json!({}),
            given => given,
        };
        Self::Request(Request { ticket, arguments })
    }

    pub fn is(&self, command: &str) -> bool {
        matches!(self, Self::Request(request) if request.ticket.command == command)
    }

    /// Whether it makes the rest of the program's run pointless.
    pub fn ends_the_run(&self) -> bool {
        match self {
            Self::Request(request) => request.ends_the_run(),
            Self::Malformed(..) => false,
            Self::End => true,
        }
    }
}

impl Request {
    pub fn ends_the_run(&self) -> bool {
        matches!(self.ticket.command.as_str(), "disconnect" | "terminate" | "restart")
    }

    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_value(self.arguments.clone())
            .map_err(|cause| error!("Bad arguments for \"{}\": {cause}.", self.ticket.command))
    }
}

/// How the editor wants a value shown.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct ValueFormat {
    #[serde(default)]
    pub hex: bool,
}

/// `0x10` or `16`.
pub fn parse_address(text: &str) -> Result<u64> {
    let number = text.strip_prefix("0x").map_or(text.parse(), |it| u64::from_str_radix(it, 16));
    number.map_err(|_| error!("\"{text}\" is not an address."))
}
