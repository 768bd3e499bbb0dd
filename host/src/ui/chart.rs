//! Bars for each day. Widths are shares and heights are pixels, so text is never scaled.

use jiff::Timestamp;
use maud::{Markup, html};

use super::layout::table;

const TOP: f64 = 20.0;
const BASELINE: f64 = 130.0;
const HEIGHT: f64 = 150.0;
/// With more days, only the first and the last are named.
const MAX_NAMED: usize = 7;

pub(super) struct Chart<'a> {
    pub title: &'a str,
    pub days: &'a [Timestamp],
    /// From the bottom of a bar up.
    pub series: Vec<Series>,
    pub show: fn(i64) -> String,
}

pub(super) struct Series {
    pub name: &'static str,
    /// Picks the colour.
    pub class: String,
    /// One for each day.
    pub values: Vec<i64>,
}

impl Chart<'_> {
    pub fn render(&self) -> Markup {
        let most = (0..self.days.len()).map(|day| self.total(day)).max();
        let most = most.unwrap_or_default();
        let label = format!("{}, by day. The table below has the numbers.", self.title);
        html! {
            figure.card {
                figcaption { (self.title) }
                svg.chart width="100%" height=(HEIGHT) role="img" aria-label=(label) {
                    @if most > 0 {
                        text x="0" y=(TOP - 6.0) { ((self.show)(most)) }
                        line.grid x1="0" x2="100%" y1=(TOP) y2=(TOP) {}
                        @for day in 0..self.days.len() { (self.bar(day, most)) }
                    } @else {
                        text x="50%" y=(HEIGHT / 2.0) text-anchor="middle" { "None in this period" }
                    }
                    line x1="0" x2="100%" y1=(BASELINE) y2=(BASELINE) {}
                    (self.axis())
                }
                p.legend {
                    @for series in &self.series { span class=(series.class) { (series.name) } }
                }
                details { summary { "Numbers" } (self.numbers()) }
            }
        }
    }

    fn total(&self, day: usize) -> i64 {
        self.series.iter().map(|series| series.values[day]).sum()
    }

    /// `days` from the left edge, as a share of the width.
    fn across(&self, days: f64) -> String {
        format!("{:.2}%", 100.0 * days / self.days.len() as f64)
    }

    fn bar(&self, day: usize, most: i64) -> Markup {
        let mut top = BASELINE;
        let mut segments = Vec::new();
        for series in self.series.iter().filter(|series| series.values[day] > 0) {
            let height = (BASELINE - TOP) * series.values[day] as f64 / most as f64;
            top -= height;
            segments.push((series, top, height));
        }
        html! {
            @for (series, top, height) in segments {
                rect class=(series.class) x=(self.across(day as f64 + 0.15))
                    width=(self.across(0.7)) y=(format!("{top:.1}"))
                    height=(format!("{height:.1}")) {
                    title {
                        (date(self.days[day])) ", " (series.name) ": "
                        ((self.show)(series.values[day]))
                    }
                }
            }
        }
    }

    fn axis(&self) -> Markup {
        let y = HEIGHT - 4.0;
        html! {
            @match self.days {
                [first, .., last] if self.days.len() > MAX_NAMED => {
                    text x="0" y=(y) { (date(*first)) }
                    text x="100%" y=(y) text-anchor="end" { (date(*last)) }
                }
                days => @for (number, day) in days.iter().enumerate() {
                    text x=(self.across(number as f64 + 0.5)) y=(y) text-anchor="middle" {
                        (day.strftime("%a"))
                    }
                },
            }
        }
    }

    fn numbers(&self) -> Markup {
        let names = self.series.iter().map(|series| series.name);
        let rows = html! {
            @for (number, day) in self.days.iter().enumerate() {
                tr {
                    th scope="row" { (date(*day)) }
                    @for series in &self.series { td { ((self.show)(series.values[number])) } }
                }
            }
        };
        table(
            self.title,
            &Vec::from_iter(["Day"].into_iter().chain(names)),
            rows,
        )
    }
}

fn date(day: Timestamp) -> String {
    day.strftime("%b %-d").to_string()
}
