//! An editor's stream gives the same messages however it is cut, and each of them is answered.

use dap::framing::{Decoder, encode};

use super::dap_requests;

pub fn seeds() -> Vec<Vec<u8>> {
    let request = |seq, command| {
        encode(&format!(
            r#"{{"seq":{seq},"type":"request","command":"{command}","arguments":{{}}}}"#
        ))
    };
    let with_fields = "Content-Type: json\r\ncontent-length:2\n\n{}Content-Length: 4\r\n\r\n[é]";
    vec![(request(1, "initialize") + &request(2, "threads")).into(), with_fields.into()]
}

pub fn run(stream: &[u8]) -> bool {
    let (whole, mut decoder) = (Decoder::default().push(stream), Decoder::default());
    let pieces = stream.chunks(1 + stream.len() % 61);
    assert_eq!(Vec::from_iter(pieces.flat_map(|piece| decoder.push(piece))), whole);
    dap_requests::responses(stream, whole.len(), false);
    whole.iter().any(Result::is_ok)
}
