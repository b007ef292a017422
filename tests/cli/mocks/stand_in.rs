//! This module runs an HTTP server on loopback that plays the real API for `--record`.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    thread::{self, JoinHandle},
};

/// The head of the request that stops the server.
const STOP: &str = "STOP\r\n\r\n";

pub struct StandIn {
    address: SocketAddr,
    thread: JoinHandle<Vec<String>>,
}

impl StandIn {
    /// Starts a server. `respond` gets each request as text, with the number of earlier ones. It
    /// returns the status and the headers, separated by line breaks, and the body.
    pub fn start(respond: impl Fn(&str, usize) -> (String, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let thread = thread::spawn(move || {
            let mut requests = Vec::new();
            for mut stream in listener.incoming().map(Result::unwrap) {
                let request = read_request(&stream);
                if request == STOP {
                    break;
                }
                let (head, body) = respond(&request, requests.len());
                let (head, length) = (head.replace('\n', "\r\n"), body.len());
                let head =
                    format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {length}");
                // The runner closes the connection if the body is too large.
                let _ = write!(stream, "{head}\r\n\r\n{body}");
                requests.push(request);
            }
            requests
        });
        Self { address, thread }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Closes the port, and returns the requests that came.
    pub fn stop(self) -> Vec<String> {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.write_all(STOP.as_bytes()).unwrap();
        self.thread.join().unwrap()
    }
}

/// Returns a response with status 200 and a JSON body.
pub fn json(body: &serde_json::Value) -> (String, String) {
    let head = "200 OK\nContent-Type: application/json";
    (head.to_owned(), body.to_string())
}

fn read_request(stream: &TcpStream) -> String {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while !request.ends_with("\r\n\r\n") {
        assert_ne!(reader.read_line(&mut request).unwrap(), 0, "{request}");
    }
    let length = request
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = reader.take(length.unwrap_or(0));
    body.read_to_string(&mut request).unwrap();
    request
}
