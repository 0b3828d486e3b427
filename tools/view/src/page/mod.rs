//! Recorded runs as one page that needs nothing but a browser.
//!
//! All that comes from the user's files travels in one packed blob, which the script puts on the page as text
//! nodes. So nothing in a file or its name can ever be read as markup.

mod data;
mod graph;
mod parting;

use std::io::Write;

use base64::Engine;
use flate2::Compression;
use flate2::write::ZlibEncoder;

use crate::trace::Run;

/// The page's modules, each after those that it imports.
const SCRIPTS: [&str; 10] = [
    include_str!("../../page/dom.js"),
    include_str!("../../page/trace.js"),
    include_str!("../../page/lanes.js"),
    include_str!("../../page/cursor.js"),
    include_str!("../../page/map.js"),
    include_str!("../../page/listing.js"),
    include_str!("../../page/graph.js"),
    include_str!("../../page/state.js"),
    include_str!("../../page/viewer.js"),
    include_str!("../../page/main.js"),
];

/// A page for one run, or for two side by side that opens where they part.
pub fn html(runs: &[Run]) -> String {
    let _span = tracing::info_span!("page").entered();
    let blob = base64::engine::general_purpose::STANDARD.encode(deflate(&data::pack(runs)));
    include_str!("../../page/page.html")
        .replace("/* style */", include_str!("../../page/page.css"))
        .replace("/* script */", &script())
        .replace("/* data */", &blob)
}

/// The modules as one. An import takes a line of its own, and no two of them declare the same name.
fn script() -> String {
    let lines = SCRIPTS.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    lines.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a vector takes any bytes")
}
