//! The modules with which a rank registers its part of a window.
//!
//! The first is the window's atomic domain on this rank, and takes everything. The others only share long
//! puts and gets.

use ironrail_bml::{Endpoints, Error as PeerError, MAX_RAILS};
use ironrail_btl::{Access, Flags, Mover, Rail, Registration};
use ironrail_rte::Rank;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Driver;
use crate::regions::Region;

/// In place of a module's index.
pub(crate) const NO_PORT: u8 = u8::MAX;
/// The shortest run that is spread over rails.
pub(crate) const STRIPE_MIN: usize = 128 << 10;

type Registrations = SmallVec<[(Rail, Registration); 2]>;

#[derive(Default)]
pub(crate) struct Ports {
    /// A rail of each module.
    rails: Vec<Rail>,
    /// By the start and length of the region.
    registered: FxHashMap<(u64, u64), Registrations>,
}

impl Ports {
    /// The modules that reach a peer. Those that are up come first, and of them the quickest.
    pub(crate) fn towards(driver: &impl Driver, peer: Rank) -> Self {
        let rails = driver.wait(|_, endpoints| match endpoints.connect(peer) {
            Err(PeerError::AddressPending(_)) => None,
            Err(_) => Some(Vec::new()),
            // A port that leads nowhere must not come first.
            Ok(endpoint) if endpoint.rails().len() > 1 && !endpoint.is_settled() => None,
            Ok(endpoint) => {
                let mut rails: Vec<_> = endpoint.rails().iter().collect();
                rails.rotate_left(endpoint.primary());
                rails.sort_by_key(|state| !state.is_up);
                Some(rails.iter().take(MAX_RAILS).map(|state| state.rail).collect())
            }
        });
        Self { rails, ..Self::default() }
    }

    /// The place of each in this rank's address.
    pub(crate) fn modules(&self) -> [u8; MAX_RAILS] {
        std::array::from_fn(|port| self.rails.get(port).map_or(NO_PORT, |rail| rail.module() as u8))
    }

    /// Whether the first is an adapter that has atomics.
    pub(crate) fn has_adapter(&self, endpoints: &Endpoints) -> bool {
        self.rails.first().is_some_and(|&rail| {
            rail.flags.contains(Flags::ATOMICS)
                && endpoints.transports().mover(rail) == Mover::Device
        })
    }

    /// Peers have the target serve what cannot be registered.
    ///
    /// # Safety
    /// The memory stays mapped until it is deregistered.
    pub(crate) unsafe fn register(
        &mut self,
        endpoints: &mut Endpoints,
        (address, len): (usize, usize),
        access: Access,
    ) -> Region {
        // Ranks of this node write it with no registration.
        ironrail_btl::valgrind::mark_defined(address, len);
        let mut region = Region::new(address, len);
        let is_data = access.contains(Access::REMOTE_WRITE);
        let access = access | Access::LOCAL_WRITE | Access::REMOTE_READ;
        let mut first = access;
        if is_data && self.has_adapter(endpoints) {
            first |= Access::REMOTE_ATOMIC;
        }
        let ports = if is_data && len >= STRIPE_MIN { MAX_RAILS } else { len.min(1) };
        for (port, &rail) in self.rails.iter().enumerate().take(ports) {
            if port > 0 && !rail.flags.intersects(Flags::PUT | Flags::GET) {
                continue;
            }
            let access = if port == 0 { first } else { access };
            // SAFETY: the caller's promise is passed on.
            let made = unsafe { endpoints.module(rail).register(address as *mut u8, len, access) };
            let Ok(registration) = made else { break };
            region.set_key(port, registration.key);
            let name = (region.start, region.len);
            self.registered.entry(name).or_default().push((rail, registration));
        }
        region
    }

    pub(crate) fn deregister(&mut self, endpoints: &mut Endpoints, region: &Region) {
        let registered = self.registered.remove(&(region.start, region.len));
        for (rail, registration) in registered.into_iter().flatten() {
            endpoints.module(rail).deregister(registration);
        }
    }

    pub(crate) fn deregister_all(&mut self, endpoints: &mut Endpoints) {
        for (rail, registration) in self.registered.drain().flat_map(|(_, each)| each) {
            endpoints.module(rail).deregister(registration);
        }
    }
}
