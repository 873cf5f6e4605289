//! The options that several tools share, and the report of a bad command line.

use std::env;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, Error};
use ironrail_mca::{Settings, launch};

use crate::diagnostics::print_message;

// The options that set parameters. A doc comment here would become each tool's description.
#[derive(Args)]
pub(crate) struct Parameters {
    /// Set a parameter
    #[arg(long, num_args = 2, value_names = ["NAME", "VALUE"], allow_hyphen_values = true)]
    mca: Vec<String>,

    /// Read parameters from a file, or from several joined by commas
    #[arg(long, value_name = "FILE")]
    pub(crate) tune: Vec<PathBuf>,
}

impl Parameters {
    /// The names and values of the `--mca` options.
    pub(crate) fn pairs(&self) -> Result<Vec<(String, String)>, String> {
        let pair = |[name, value]: &[String; 2]| {
            if name.is_empty() || name.contains('=') {
                return Err(format!("`{name}` is not a parameter's name; write --mca NAME VALUE"));
            }
            Ok((name.clone(), value.clone()))
        };
        self.mca.as_chunks().0.iter().map(pair).collect()
    }

    /// The settings that a rank would have, if started from here with these options.
    pub(crate) fn settings(&self) -> Result<Settings, Box<dyn std::error::Error>> {
        let mut variables = env::vars_os().collect();
        launch::hand_over(&mut variables, &self.pairs()?, &self.tune);
        Ok(launch::settings(&variables)?)
    }
}

/// Shows help in full and a mistake in one line, and gives the exit status. `name` is the command.
pub(crate) fn report(name: &str, error: &Error) -> u8 {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        let _ = error.print();
        return error.exit_code() as u8;
    }
    let text = error.to_string();
    let paragraphs: Vec<String> = text
        .trim_start_matches("error: ")
        .split("\n\n")
        .take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more"))
        .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "))
        // Clap's advice to use `--` fits none of these tools.
        .filter(|text| !text.starts_with("tip: to pass"))
        .collect();
    print_message(format!("{}; see `{name} --help`", paragraphs.join("; ")));
    error.exit_code() as u8
}
