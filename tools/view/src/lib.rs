//! Shows reports to people and to scripts.
//!
//! Text for people always carries colour codes, which the stream that it is written to keeps or strips.
//! No other escape sequence comes out, whatever a file, a name or a message holds.

mod arguments;
mod check;
pub mod debugger;
mod diagnostic;
mod element;
pub mod explain;
mod graphics;
mod json;
mod junit;
mod lanes;
pub mod lesson;
mod line;
pub mod page;
pub mod perfetto;
mod ranking;
mod registers;
mod report;
mod series;
mod text;
mod timing;
pub mod trace;

pub use check::{CheckView, Summary};
pub use diagnostic::{Diagnostic, Source};
pub use element::Element;
pub use json::JsonLine;
pub use junit::Junit;
pub use line::Line;
pub use ranking::Ranking;
pub use report::ReportView;
pub use text::{counted, did_you_mean, listed, printable};
pub use timing::TimingView;
