//! The `pmix` component, for Open MPI's `mpiexec` and `srun --mpi=pmix`.

mod library;

use std::ffi::{CStr, CString, c_int};
use std::process;

use self::library::{Client, Found, NOT_FOUND, WHOLE_JOB};
use crate::{Error, Rank, Rte, machine, wire};

/// The variable by which a PMIx server names the job.
pub(crate) const NAMESPACE: &str = "PMIX_NAMESPACE";
/// Leads each value, because PMIx does not keep an empty one.
const MARK: u8 = 1;

pub(crate) struct Pmix {
    client: Client,
    size: u32,
    crowded: bool,
}

fn number(client: &Client, rank: u32, key: &CStr) -> Option<u32> {
    match client.get(rank, key) {
        Ok(Found::Number(number)) => Some(number),
        _ => None,
    }
}

fn full_key(key: &str) -> CString {
    CString::new(format!("ironrail.{}", key.escape_default())).expect("a NUL has been escaped")
}

impl Pmix {
    pub(crate) fn connect(library: &str) -> Result<Self, Error> {
        let client = Client::connect(library).map_err(|why| {
            Error::Environment(format!(
                "the launcher speaks PMIx, but {why}; set rte_pmix_library to the launcher's libpmix.so.2"
            ))
        })?;
        let size =
            number(&client, WHOLE_JOB, c"pmix.job.size").filter(|&size| client.rank() < size);
        let size =
            size.ok_or_else(|| Error::Environment("PMIx gives no size for the job".into()))?;
        let neighbours = number(&client, WHOLE_JOB, c"pmix.local.size").unwrap_or(size);
        Ok(Self { client, size, crowded: machine::crowded_by(neighbours) })
    }

    fn failure(&self, call: &str, status: c_int) -> Error {
        Error::Other(format!("{call} gave {}", self.client.describe(status)).into())
    }
}

impl Rte for Pmix {
    fn rank(&self) -> Rank {
        Rank(self.client.rank())
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<(), Error> {
        let outcome = self.client.put(&full_key(key), &[&[MARK], value].concat());
        outcome.map_err(|status| self.failure("PMIx_Put", status))
    }

    fn fence(&self) -> Result<(), Error> {
        self.client.fence().map_err(|status| self.failure("PMIx_Fence", status))
    }

    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, Error> {
        match self.client.get(peer.0, &full_key(key)) {
            Ok(Found::Bytes(bytes)) if bytes.first() == Some(&MARK) => Ok(bytes[1..].to_vec()),
            Ok(_) | Err(NOT_FOUND) => Err(Error::Missing { peer, key: key.into() }),
            Err(status) => Err(self.failure("PMIx_Get", status)),
        }
    }

    fn finalize(&self) -> Result<(), Error> {
        self.client.finalize().map_err(|status| self.failure("PMIx_Finalize", status))
    }

    fn abort(&self, status: i32) -> ! {
        let status = wire::exit_status(status).into();
        self.client.abort(status);
        process::exit(status)
    }

    fn crowded(&self) -> bool {
        self.crowded
    }

    fn program(&self) -> Option<u32> {
        number(&self.client, self.client.rank(), c"pmix.appnum")
    }
}
