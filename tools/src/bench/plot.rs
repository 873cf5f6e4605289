//! A report's times as curves on logarithmic axes, with a mark where the protocol changes.

use plotters::prelude::*;
use serde_json::Value;

use super::error::Result;
use super::table::Column;

fn short(figure: f64) -> String {
    match figure {
        ..1024.0 => format!("{figure:.0}"),
        ..1_048_576.0 => format!("{:.0}k", figure / 1024.0),
        _ => format!("{:.0}M", figure / 1_048_576.0),
    }
}

pub(super) fn svg(title: &str, columns: &[Column], rows: &[Vec<Value>]) -> Result<String> {
    // A logarithmic axis has no 0.
    let x = |row: usize| rows[row][0].as_f64().unwrap_or(0.0).max(1.0);
    let curve = |column: usize| -> Vec<_> {
        (0..rows.len()).filter_map(|row| Some((x(row), rows[row][column].as_f64()?))).collect()
    };
    let timed = columns.iter().enumerate().skip(1).filter(|(_, column)| column.is_time());
    let curves: Vec<_> = timed.map(|(index, column)| (column.heading, curve(index))).collect();
    let times = curves.iter().flat_map(|(_, points)| points).map(|point| point.1.max(1e-3));
    let (low, high) = times
        .fold((f64::MAX, 0f64), |(low, high), time| (low.min(time / 2.0), high.max(time * 2.0)));

    let mut text = String::new();
    {
        let area = SVGBackend::with_string(&mut text, (800, 500)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(title, ("sans-serif", 20))
            .margin(20)
            .x_label_area_size(40)
            .y_label_area_size(60)
            .build_cartesian_2d(
                (x(0)..2.0 * x(rows.len() - 1)).log_scale().base(2.0),
                (low..high).log_scale(),
            )?;
        let mut axes = chart.configure_mesh();
        axes.light_line_style(TRANSPARENT).x_desc(columns[0].heading).y_desc("microseconds");
        axes.x_label_formatter(&|&figure| short(figure)).draw()?;
        if let Some(protocol) = columns.iter().position(|column| column.key == "protocol") {
            let switches =
                (1..rows.len()).filter(|&row| rows[row][protocol] != rows[row - 1][protocol]);
            for row in switches {
                let (at, name) = (
                    (x(row - 1) * x(row)).sqrt(),
                    rows[row][protocol].as_str().unwrap_or_default(),
                );
                chart.draw_series(DashedLineSeries::new(
                    [(at, low), (at, high)],
                    4,
                    4,
                    BLACK.into(),
                ))?;
                chart.draw_series([Text::new(
                    format!(" {name}"),
                    (at, 1.5 * low),
                    ("sans-serif", 13),
                )])?;
            }
        }
        for (index, (name, points)) in curves.into_iter().enumerate() {
            let pen = Palette99::pick(index).stroke_width(2);
            let line = chart.draw_series(LineSeries::new(points, pen).point_size(2))?;
            line.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], pen));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .background_style(WHITE)
            .draw()?;
        area.present()?;
    }
    Ok(text)
}
