//! One HTTP request to a server on loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

/// `request` is a method and a path, which follows any in `address`. `None` if no whole answer came.
pub fn ask(address: &str, request: &str, authorization: &str, body: &str) -> Option<Answer> {
    let address = address.strip_prefix("http://").unwrap();
    let (host, base) = address.split_at(address.find('/').unwrap_or(address.len()));
    let (method, path) = request.split_once(' ').unwrap();
    let mut stream = TcpStream::connect(host).ok()?;
    let head = format!("{method} {base}{path} HTTP/1.1\r\nhost: {host}\r\nconnection: close");
    let message = format!("{head}\r\nauthorization: {authorization}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    // A server may answer before it has read it all.
    let _ = stream.write_all(message.as_bytes());

    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|&length| length > 0)?;
    }
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = vec![0; length?];
    reader.read_exact(&mut body).ok()?;
    Some(Answer { status: head[9..12].parse().unwrap(), head, body: String::from_utf8(body).unwrap() })
}
