//! What a benchmark found: written row by row as a table or CSV, or at the end as JSON or a plot.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::{Map, Value, json};

use super::error::Result;
use super::plot;
use super::table::{Column, Table};
use crate::diagnostics::print_message;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Table,
    Csv,
    Json,
}

pub(super) struct Report {
    /// `None` at every rank but the one that writes.
    pub(super) format: Option<Format>,
    pub(super) shows_progress: bool,
    pub(super) plot: Option<PathBuf>,
    pub(super) title: String,
    pub(super) table: &'static Table,
    pub(super) rows: Vec<Vec<Value>>,
}

/// A reader that has seen enough, like `head`, is no reason to fail.
pub(super) fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the results: {error}").into())
        }
        _ => Ok(()),
    }
}

impl Report {
    fn line(&self, text: impl Fn(usize, &Column) -> String) -> Result<()> {
        let cells = self
            .table
            .columns
            .iter()
            .enumerate()
            .map(|(index, column)| (column, text(index, column)));
        match self.format {
            Some(Format::Table) => {
                let padded =
                    cells.map(|(column, text)| format!("{text:>0$}", column.heading.len().max(12)));
                print(&padded.collect::<Vec<_>>().join("  "))
            }
            Some(Format::Csv) => print(&cells.map(|(_, text)| text).collect::<Vec<_>>().join(",")),
            _ => Ok(()),
        }
    }

    pub(super) fn begin(&self) -> Result<()> {
        let is_table = self.format == Some(Format::Table);
        if is_table {
            print(&format!("{}\n", self.title))?;
        }
        self.line(|_, column| if is_table { column.heading } else { column.key }.into())
    }

    /// Adds one of `all` rows.
    pub(super) fn add(&mut self, row: Vec<Value>, all: usize) -> Result<()> {
        self.line(|index, column| column.text(&row[index]))?;
        self.rows.push(row);
        if self.shows_progress && self.format.is_some() {
            print_message(format_args!("measured {} of {all}", self.rows.len()));
        }
        Ok(())
    }

    pub(super) fn end(&self) -> Result<()> {
        let object = |row: &Vec<Value>| -> Map<_, _> {
            self.table.columns.iter().map(|column| column.key.into()).zip(row.clone()).collect()
        };
        match self.format {
            None => return Ok(()),
            Some(Format::Table) => print(&format!("\n{}", self.table.footnote))?,
            Some(Format::Csv) => {}
            Some(Format::Json) => {
                let rows: Vec<_> = self.rows.iter().map(object).collect();
                print(&format!(
                    "{:#}",
                    json!({ "title": self.title, "note": self.table.footnote, "rows": rows })
                ))?
            }
        }
        let Some(path) = &self.plot else { return Ok(()) };
        std::fs::write(path, plot::svg(&self.title, self.table.columns, &self.rows)?)
            .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
    }
}
