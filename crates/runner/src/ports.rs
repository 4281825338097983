//! Ports that only one attempt, check or preview is told of.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use baton_model::{Error, Result};

/// Below those that the system hands out by itself.
const POOL: Range<u16> = 20_000..32_000;
const LENT: u16 = 9;

pub struct Ports {
    pub first: u16,
    /// On the port after its last. Other servers see it too, and no crash can leave it held.
    _lease: TcpListener,
}

impl Ports {
    pub fn lease() -> Result<Self> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok();
        let blocks = POOL.step_by(usize::from(LENT) + 1);
        let (count, start) = (blocks.len(), NEXT.fetch_add(1, Ordering::Relaxed));
        let free = blocks.cycle().skip(start % count).take(count).find_map(|first| {
            let _lease = bind(first + LENT)?;
            (first..first + LENT).all(|port| bind(port).is_some()).then_some(Self { first, _lease })
        });
        free.ok_or_else(|| Error::unavailable("no ports are free from 20000 to 32000"))
    }

    pub fn variables(&self) -> [(String, String); 2] {
        let (first, last) = (self.first, self.first + LENT - 1);
        [("PORT".into(), first.to_string()), ("BATON_PORTS".into(), format!("{first}-{last}"))]
    }
}
