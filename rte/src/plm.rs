//! The launcher's parameters. They are declared here so that ranks and tools know their names too.

use std::time::Duration;

use ironrail_mca::Registry;

/// How the launcher reaches other hosts, and what it makes of a death.
#[derive(Clone, Debug)]
pub struct Config {
    /// Alternative commands, each as its words; none is empty, and there is at least one.
    pub agents: Vec<Vec<String>>,
    /// How long a host may take to answer at first.
    pub start_timeout: Duration,
    /// How long a host, or the launcher, may then be silent.
    pub heartbeat_timeout: Duration,
    /// Whether a job goes on after the death of a rank.
    pub survives_deaths: bool,
}

impl Config {
    /// Declares the parameters and reads them.
    pub fn resolve(registry: &mut Registry) -> Self {
        let survives_deaths = registry
            .scope("mpi", "")
            .flag("ft_enable", false)
            .level(2)
            .help("Let a job go on when ranks die, so that the others get errors and can recover (--with-ft ulfm)")
            .get();
        let mut scope = registry.scope("plm", "rsh");
        let agents = scope
            .parsed("agent", "ssh", agents)
            .level(2)
            .help("Command that is given a host and a command to run there; of several joined by ` : `, the first that exists")
            .get();
        let mut seconds = |name, default, help| {
            let seconds = scope.int(name, default).range(2..=86_400).level(4).help(help).get();
            Duration::from_secs(seconds as u64)
        };
        Self {
            agents,
            survives_deaths,
            start_timeout: seconds(
                "start_timeout",
                30,
                "Seconds in which a host must first answer",
            ),
            heartbeat_timeout: seconds(
                "heartbeat_timeout",
                300,
                "Seconds of silence after which a host, or the launcher, counts as lost",
            ),
        }
    }
}

fn agents(text: &str) -> Result<Vec<Vec<String>>, String> {
    let words: Vec<String> = text.split_whitespace().map(String::from).collect();
    let agents: Vec<_> = words.split(|word| word == ":").map(<[String]>::to_vec).collect();
    if agents.iter().any(Vec::is_empty) {
        return Err("a command, such as `ssh -p 2222`".into());
    }
    Ok(agents)
}
