//! The names by which AMD's runtime tells where a code object came from.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use crate::CodeSource;

impl CodeSource {
    /// Parses `file://PATH#offset=N&size=N` or `memory://PID#offset=N&size=N`. A path is
    /// percent-encoded, `?` may stand for `#`, and a file's range may be left out.
    pub fn from_uri(uri: &[u8]) -> Option<Self> {
        let end = uri.iter().position(|byte| b"#?".contains(byte)).unwrap_or(uri.len());
        let range = str::from_utf8(uri.get(end + 1..).unwrap_or_default()).ok()?;
        let (mut offset, mut size) = (None, None);
        for (name, value) in range.split('&').filter_map(|pair| pair.split_once('=')) {
            match name {
                "offset" => offset = Some(number(value)?),
                "size" => size = Some(number(value)?),
                _ => {}
            }
        }
        if uri.starts_with(b"memory://") {
            return Some(Self::Memory { address: offset?, size: size? });
        }
        let mut parts = uri[..end].strip_prefix(b"file://")?.split(|&byte| byte == b'%');
        let mut path = parts.next()?.to_vec();
        for part in parts {
            let (digits, rest) = part.split_at_checked(2)?;
            path.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
            path.extend(rest);
        }
        Some(Self::File {
            path: OsString::from_vec(path).into(),
            offset: offset.unwrap_or(0),
            size,
        })
    }
}

/// A number as C writes it.
fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_both_kinds() {
        let file =
            |path: &str, offset, size| Some(CodeSource::File { path: path.into(), offset, size });
        for (uri, source) in [
            ("file:///a%20b/c%23#offset=0x2000&size=96", file("/a b/c#", 8192, Some(96))),
            ("file:///a?offset=010", file("/a", 8, None)),
            ("file:///a", file("/a", 0, None)),
            ("memory://12#offset=0X1f&size=3", Some(CodeSource::Memory { address: 31, size: 3 })),
            ("memory://12#offset=1", None),
            ("file:///a%2", None),
            ("file:///a#size=many", None),
            ("other://a", None),
        ] {
            assert_eq!(CodeSource::from_uri(uri.as_bytes()), source, "{uri}");
        }
    }
}
