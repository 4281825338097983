//! An HTTP server on loopback, whose replies are written a byte at a time.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

pub struct Request {
    /// In lower case.
    pub head: String,
    pub body: Value,
}

pub struct Listener {
    pub url: String,
    requests: mpsc::Receiver<Request>,
}

impl Listener {
    /// `answer` gives a reply's status line, any headers, a blank line and its body.
    pub fn new(mut answer: impl FnMut(&Request) -> String + Send + 'static) -> Self {
        let (socket, (heard, requests)) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let url = format!("http://{}", socket.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in socket.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let lines =
                    reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
                let head = lines.map(|it| it.to_lowercase() + "\n").collect::<String>();
                let length =
                    head.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
                let body =
                    serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
                let request = Request { head, body };
                let reply = format!(
                    "HTTP/1.1 {}",
                    answer(&request).replacen("\r\n", "\r\nconnection: close\r\n", 1)
                );
                stream.set_nodelay(true).unwrap();
                let _ = reply.bytes().try_for_each(|byte| stream.write_all(&[byte]));
                let _ = heard.send(request);
            }
        });
        Self { url, requests }
    }

    pub fn next(&self) -> Request {
        self.requests.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    pub fn is_unvisited(&self) -> bool {
        self.requests.try_recv().is_err()
    }
}
