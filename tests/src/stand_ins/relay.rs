//! A network that passes bytes both ways, but cuts the connection in place of the next reply when told to.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

pub struct Relay {
    pub port: u16,
    pub drops_next_reply: Arc<AtomicBool>,
    pub dropped: mpsc::Receiver<()>,
}

impl Relay {
    pub fn to(host: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, armed) = (listener.local_addr().unwrap().port(), Arc::new(AtomicBool::new(false)));
        let (drops_next_reply, (report, dropped)) = (armed.clone(), mpsc::channel());
        let pass = move |mut from: TcpStream, mut to: TcpStream, is_reply: bool| {
            let (armed, report) = (armed.clone(), report.clone());
            std::thread::spawn(move || {
                let mut chunk = [0; 16 << 10];
                while let Ok(length @ 1..) = from.read(&mut chunk) {
                    if is_reply && armed.swap(false, Ordering::SeqCst) {
                        report.send(()).unwrap();
                        break;
                    }
                    let _ = to.write_all(&chunk[..length]);
                }
                let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
            })
        };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if let Ok(server) = TcpStream::connect(("127.0.0.1", host)) {
                    pass(client.try_clone().unwrap(), server.try_clone().unwrap(), false);
                    pass(server, client, true);
                }
            }
        });
        Self { port, drops_next_reply, dropped }
    }
}
