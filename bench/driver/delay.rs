//! A relay on loopback that adds a network's delay, and counts round trips. It does not model bandwidth or loss.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

pub struct Relay {
    pub port: u16,
    round_trips: Arc<AtomicUsize>,
    bytes: Arc<AtomicUsize>,
}

impl Relay {
    pub fn to(target: u16, round_trip: Duration) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            round_trips: Arc::default(),
            bytes: Arc::default(),
        };
        let (count, bytes) = (relay.round_trips.clone(), relay.bytes.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                // TCP's own handshake.
                thread::sleep(round_trip);
                let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, target)) else { continue };
                let (asked, count) = (Arc::new(AtomicBool::new(false)), count.clone());
                let asking = asked.clone();
                pass_on(&client, &server, round_trip / 2, bytes.clone(), move || {
                    asking.store(true, Ordering::SeqCst)
                });
                pass_on(&server, &client, round_trip / 2, bytes.clone(), move || {
                    count.fetch_add(asked.swap(false, Ordering::SeqCst).into(), Ordering::SeqCst);
                });
            }
        });
        relay
    }

    /// How much has passed, both ways, since the last call.
    pub fn take_bytes(&self) -> usize {
        self.bytes.swap(0, Ordering::SeqCst)
    }

    /// How often the server has spoken after the client, since the last call.
    pub fn take_round_trips(&self) -> usize {
        self.round_trips.swap(0, Ordering::SeqCst)
    }
}

fn pass_on(
    from: &TcpStream,
    to: &TcpStream,
    delay: Duration,
    bytes: Arc<AtomicUsize>,
    on_data: impl Fn() + Send + 'static,
) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    let (sender, in_transit) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            on_data();
            bytes.fetch_add(length, Ordering::SeqCst);
            sender.send((Instant::now() + delay, buffer[..length].to_vec())).ok();
        }
    });
    thread::spawn(move || {
        for (due, bytes) in in_transit {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes).ok();
        }
        to.shutdown(Shutdown::Write).ok();
    });
}
