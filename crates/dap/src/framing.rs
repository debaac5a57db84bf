//! Cuts a stream of bytes into messages. It does no input or output, so it can be fuzzed.

/// The most bytes in the body of a message.
pub const MAX_BODY: usize = 4 << 20;
/// The most bytes before a body.
pub const MAX_HEADER: usize = 1024;

const LENGTH_FIELD: &str = "Content-Length:";

/// What is wrong with a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It is too long, or has a line that is no field.
    #[error("A message must start with \"Content-Length: N\" and an empty line.")]
    Header,
    /// It gives no length, or several, or one that is no number.
    #[error("A message must have one Content-Length, which is a number of bytes.")]
    Length,
    /// It announces more than [`MAX_BODY`].
    #[error("A message may have at most {MAX_BODY} bytes.")]
    TooLarge,
}

/// What has arrived of a stream and is not yet a whole message.
#[derive(Default)]
pub struct Decoder {
    pending: Vec<u8>,
    /// After a fault no length can be trusted, so all is dropped up to the next `Content-Length`.
    is_lost: bool,
}

impl Decoder {
    /// The bodies and faults that `bytes` completes, which do not depend on how the stream is cut.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Result<Vec<u8>, Fault>> {
        self.pending.extend(bytes);
        let (mut rest, mut found) = (&self.pending[..], Vec::new());
        loop {
            if self.is_lost {
                let mut windows = rest.windows(LENGTH_FIELD.len());
                let next = windows.position(|it| it == LENGTH_FIELD.as_bytes());
                rest = &rest[next.unwrap_or(rest.len().saturating_sub(LENGTH_FIELD.len()))..];
                self.is_lost = next.is_none();
            }
            match first_message(rest).transpose().filter(|_| !self.is_lost) {
                None => break,
                Some(Ok((body, after))) => {
                    found.push(Ok(body.to_vec()));
                    rest = after;
                }
                Some(Err(fault)) => {
                    found.push(Err(fault));
                    (rest, self.is_lost) = (&rest[1..], true);
                }
            }
        }
        self.pending.drain(..self.pending.len() - rest.len());
        found
    }
}

/// A body, and what follows it.
type Split<'a> = (&'a [u8], &'a [u8]);

/// The message at the start of `input`, unless more has to arrive first.
fn first_message(input: &[u8]) -> Result<Option<Split<'_>>, Fault> {
    let (mut length, mut used) = (None, 0);
    for line in input[..input.len().min(MAX_HEADER)].split_inclusive(|&byte| byte == b'\n') {
        if !line.ends_with(b"\n") {
            break;
        }
        used += line.len();
        let line = String::from_utf8_lossy(line);
        if line.trim().is_empty() {
            return Ok(input[used..].split_at_checked(length.ok_or(Fault::Length)?));
        }
        let is_name = |name: &str| name.chars().all(|it| it.is_ascii_alphabetic() || it == '-');
        let field = line.split_once(':').filter(|(name, _)| is_name(name));
        let (name, value) = field.ok_or(Fault::Header)?;
        if name.eq_ignore_ascii_case(LENGTH_FIELD.trim_end_matches(':')) {
            let number = value.trim().parse().ok().filter(|_| length.is_none());
            length = Some(number.ok_or(Fault::Length)?);
            if length > Some(MAX_BODY) {
                return Err(Fault::TooLarge);
            }
        }
    }
    if input.len() >= MAX_HEADER { Err(Fault::Header) } else { Ok(None) }
}

/// A message with this body.
pub fn encode(body: &str) -> String {
    format!("{LENGTH_FIELD} {}\r\n\r\n{body}", body.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_message_after_a_fault_is_found() {
        for (bad, fault) in [
            ("Content-Length: -1\r\n\r\n{}", Fault::Length),
            ("Content-Length: 99999999999999999999999\r\n\r\n", Fault::Length),
            ("Content-Length: 4194305\r\n\r\n{\"never\": ", Fault::TooLarge),
            ("Content-Type: json\r\n\r\n{}", Fault::Length),
            ("{\"seq\": 1}\n", Fault::Header),
            ("noise", Fault::Length),
            (&"x".repeat(5000), Fault::Header),
        ] {
            let found = Decoder::default().push((bad.to_owned() + &encode("é")).as_bytes());
            assert_eq!(found, [Err(fault), Ok("é".into())], "{bad}");
        }
    }
}
