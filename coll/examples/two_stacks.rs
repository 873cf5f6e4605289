//! Point-to-point messages and collectives with the program's own start-up, and no environment or file.
//!
//! Three threads are the ranks. Each has two stacks that share nothing: one over shared memory, and one
//! over TCP. Their addresses go through a table; between processes, any channel would do.

use std::sync::{Arc, Barrier, OnceLock};

use ironrail_btl::{Spread, Transports};
use ironrail_coll::{Call, Executor, Reduction, Run, Team};
use ironrail_datatype::{Kernel, Op, Primitive};
use ironrail_mca::{Registry, Settings};
use ironrail_pml::{Buffer, Context, Envelope, Pattern, Pml, Tag};
use ironrail_rte::Rank;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Addresses = Arc<[OnceLock<Vec<u8>>; RANKS as usize]>;

const RANKS: u32 = 3;
/// Messages match only within a context, so the program's never meet those of the collectives.
const MESSAGES: Context = Context(0);
const COLLECTIVES: Context = Context(1);

struct Stack {
    pml: Pml,
    team: Team,
    executor: Executor,
}

impl Stack {
    fn open(rank: u32, transport: &str, addresses: Addresses) -> Result<Self> {
        let mut settings = Settings::new();
        settings.set("btl", format!("self,{transport}")).set("btl_eager_limit", "4k");
        let mut registry = Registry::new(settings);
        let btl = ironrail_btl::Config::resolve(&mut registry);
        let pml = ironrail_pml::Config::resolve(&mut registry);
        let coll = ironrail_coll::Config::resolve(&mut registry);
        registry.check()?;

        let transports = Transports::open_for(&btl, Rank(rank), Spread::OneHost)?;
        addresses[rank as usize].get_or_init(|| transports.address());
        let lookup = move |Rank(peer)| Ok(addresses[peer as usize].wait().clone());
        Ok(Self {
            pml: Pml::new(&pml, transports, RANKS, lookup)?,
            team: Team::new(&coll, COLLECTIVES, rank, Arc::new(0..RANKS))?,
            executor: Executor::new(),
        })
    }

    /// Nothing moves unless the program calls this.
    fn progress(&mut self) {
        self.pml.progress();
        self.executor.progress(&mut self.pml);
        if let Some(failure) = self.pml.failure() {
            eprintln!("{failure}");
            std::process::exit(1);
        }
    }

    /// # Safety
    /// `values` is left alone until the run has completed.
    unsafe fn start_allreduce(&mut self, values: &mut [u64], op: Op) -> Result<Run> {
        let kernel = Kernel::new(op, &Primitive::U64.into())
            .ok_or("the operation does not suit the type")?;
        let output = Buffer::bytes(values.as_mut_ptr().cast(), size_of_val(values));
        let call = Call::Allreduce { input: None, output, reduction: Reduction::Builtin(kernel) };
        // SAFETY: the caller's promise is passed on.
        Ok(unsafe { self.executor.start(&mut self.team, &mut self.pml, call) }?)
    }
}

/// Drives both stacks until `check` gives something.
fn until<T>(stacks: &mut [Stack; 2], mut check: impl FnMut(&mut [Stack; 2]) -> Option<T>) -> T {
    loop {
        if let Some(value) = check(stacks) {
            return value;
        }
        stacks.iter_mut().for_each(Stack::progress);
        std::thread::yield_now();
    }
}

fn work(rank: u32, stacks: &mut [Stack; 2]) -> Result<()> {
    let (mut sums, mut maxima) = (vec![u64::from(rank); 10_000], vec![u64::from(rank); 10_000]);
    // SAFETY: both vectors are left alone until their runs have been taken.
    let runs = unsafe {
        [
            stacks[0].start_allreduce(&mut sums, Op::Sum)?,
            stacks[1].start_allreduce(&mut maxima, Op::Max)?,
        ]
    };
    for (index, run) in runs.iter().enumerate() {
        until(stacks, |stacks| stacks[index].executor.take(run))?;
    }
    assert!(sums.iter().all(|&sum| sum == 3) && maxima.iter().all(|&maximum| maximum == 2));

    // One envelope, on both stacks: each message stays in its own.
    for (index, stack) in stacks.iter_mut().enumerate() {
        stack.pml.send_owned(
            Rank((rank + 1) % RANKS),
            Envelope::new(MESSAGES, rank, Tag(0)),
            vec![index as u8],
        )?;
    }
    for index in [1, 0] {
        let mut byte = [9];
        // SAFETY: the array is left alone until the receive has been taken.
        let receive = unsafe {
            stacks[index]
                .pml
                .receive(Pattern::new(MESSAGES, None, None), Buffer::bytes(byte.as_mut_ptr(), 1))
        };
        let status = until(stacks, |stacks| stacks[index].pml.take(receive).transpose())?;
        assert_eq!((byte[0], status.envelope.source), (index as u8, (rank + RANKS - 1) % RANKS));
    }
    until(stacks, |stacks| stacks.iter().all(|stack| stack.pml.is_flushed()).then_some(()));
    Ok(())
}

pub(crate) fn main() -> Result<()> {
    let (near, far, finished) =
        (Addresses::default(), Addresses::default(), Barrier::new(RANKS as usize));
    let be_rank = |rank| -> Result<()> {
        let mut stacks =
            [Stack::open(rank, "sm", near.clone())?, Stack::open(rank, "tcp", far.clone())?];
        work(rank, &mut stacks)?;
        // No rank closes its links while another polls them.
        finished.wait();
        Ok(())
    };
    std::thread::scope(|threads| {
        for rank in 0..RANKS {
            threads.spawn(move || {
                // The others would wait for this rank for ever.
                be_rank(rank).unwrap_or_else(|error| {
                    eprintln!("rank {rank}: {error}");
                    std::process::exit(1)
                })
            });
        }
    });
    println!("{RANKS} ranks reduced over shared memory and TCP at once");
    Ok(())
}
