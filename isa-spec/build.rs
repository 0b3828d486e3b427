//! Turns `tables/*.ron` into static Rust, so that nothing is parsed when a program starts.

use std::error::Error;
use std::fmt::{self, Display, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};

#[path = "src/table/hash.rs"]
mod hash;

/// The name of an enum variant. The compiler checks it when it builds the generated code.
struct Variant(String);

impl<'de> Deserialize<'de> for Variant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Name;
        impl Visitor<'_> for Name {
            type Value = Variant;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a name")
            }
            fn visit_str<E>(self, name: &str) -> Result<Variant, E> {
                Ok(Variant(name.to_owned()))
            }
        }
        deserializer.deserialize_identifier(Name)
    }
}

/// Role, class, type and, where the type does not imply it, the number of registers.
#[derive(Deserialize)]
struct Operand(Variant, Variant, Variant, #[serde(default)] u8);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    name: String,
    #[serde(default)]
    aliases: Vec<String>,
    format: Variant,
    /// First family, last family, opcode.
    opcodes: Vec<(Variant, Variant, u16)>,
    #[serde(default)]
    needs: Vec<Variant>,
    #[serde(default)]
    operands: Vec<Operand>,
    #[serde(default)]
    reads: Vec<Variant>,
    #[serde(default)]
    writes: Vec<Variant>,
    #[serde(default)]
    flags: Vec<Variant>,
    cost: Variant,
    text: String,
}

const HAZARDS: &str = "tables/hazards.ron";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HazardRow {
    first: Vec<Variant>,
    leaves: Variant,
    second: Vec<Variant>,
    uses: Variant,
    unless: Option<Variant>,
    #[serde(default)]
    plus_passes: bool,
    /// First family, last family, wait states.
    waits: Vec<(Variant, Variant, i8)>,
    text: String,
    #[serde(default)]
    doubt: String,
}

/// Constants that many rows share. Evaluating each only once keeps the crate quick to compile.
#[derive(Default)]
struct Pool(Vec<String>);

impl Pool {
    fn index(&mut self, code: String) -> usize {
        self.0.iter().position(|known| *known == code).unwrap_or_else(|| {
            self.0.push(code);
            self.0.len() - 1
        })
    }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}

fn variants(of: &str, names: &[Variant]) -> String {
    list(names.iter().map(|name| format!("{of}::{}", name.0)))
}

fn by_family(runs: &[(Variant, Variant, impl Display)]) -> String {
    list(runs.iter().map(|(first, last, value)| format!("(Family::{},Family::{},{value})", first.0, last.0)))
}

fn read_table<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>, Box<dyn Error>> {
    Ok(ron::from_str(&fs::read_to_string(path)?).map_err(|error| format!("{}:{error}", path.display()))?)
}

fn read_rows() -> Result<Vec<Row>, Box<dyn Error>> {
    let mut paths =
        fs::read_dir("tables")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension == "ron") && !path.ends_with(HAZARDS)
    });
    paths.sort();
    let mut rows = Vec::new();
    for path in paths {
        rows.extend(read_table(&path)?);
    }
    Ok(rows)
}

/// An open-addressed hash table from each name to its rows.
fn slots(rows: &[Row]) -> Vec<u16> {
    let mut slots = vec![hash::EMPTY; hash::SLOT_COUNT];
    for (index, row) in rows.iter().enumerate() {
        for name in row.aliases.iter().chain([&row.name]) {
            let free = hash::probes(name.as_bytes()).find(|&slot| slots[slot] == hash::EMPTY);
            slots[free.expect("the hash table has room for every name")] = index as u16;
        }
    }
    slots
}

fn generate(rows: &[Row]) -> Result<String, fmt::Error> {
    let (mut signatures, mut constants) = (Pool::default(), Pool::default());
    let mut shared = |ty: &str, value: String| format!("C{}", constants.index(format!("{ty} = {value}")));
    let mut code = format!("pub(crate) static SPECS: [Spec; {}] = [\n", rows.len());
    for (index, row) in rows.iter().enumerate() {
        let operands = row.operands.iter().map(|Operand(role, class, ty, count)| {
            format!("OperandSpec::new(Role::{},Class::{},Type::{},{count})", role.0, class.0, ty.0)
        });
        writeln!(
            code,
            "Spec{{mnemonic:{:?},aliases:{},format:Format::{},reads:{},writes:{},cost:Cost::{},\
             description:{:?},index:{index},signature:{},flags:{},opcodes:opcodes(&{}),needs:{}}},",
            row.name,
            shared("&[&str]", format!("&{:?}", row.aliases)),
            row.format.0,
            shared("&[Implicit]", format!("&{}", variants("Implicit", &row.reads))),
            shared("&[Implicit]", format!("&{}", variants("Implicit", &row.writes))),
            row.cost.0,
            row.text,
            signatures.index(format!("&{}", list(operands))),
            shared("u64", format!("flags(&{})", variants("Flag", &row.flags))),
            by_family(&row.opcodes),
            shared("&[Feature]", format!("&{}", variants("Feature", &row.needs))),
        )?;
    }
    code.push_str("];\n");
    for (index, constant) in constants.0.iter().enumerate() {
        writeln!(code, "const C{index}: {constant};")?;
    }
    let count = signatures.0.len();
    writeln!(code, "pub(crate) static SIGNATURES: [&[OperandSpec]; {count}] = {};", list(signatures.0))?;
    writeln!(code, "static SLOTS: [u16; hash::SLOT_COUNT] = {};", list(slots(rows)))?;
    Ok(code)
}

fn generate_hazards(rows: &[HazardRow]) -> String {
    let hazards = rows.iter().map(|row| {
        format!(
            "Hazard{{first:Sorts::new(&{}),leaves:Port::{},second:Sorts::new(&{}),uses:Port::{},\
             unless:{},plus_passes:{},text:{:?},doubt:{:?},waits:&{}}}",
            variants("Sort", &row.first),
            row.leaves.0,
            variants("Sort", &row.second),
            row.uses.0,
            row.unless.as_ref().map_or("None".into(), |name| format!("Some(Exemption::{})", name.0)),
            row.plus_passes,
            row.text,
            Some(&row.doubt).filter(|doubt| !doubt.is_empty()),
            by_family(&row.waits),
        )
    });
    format!("static HAZARDS: [Hazard; {}] = {};", rows.len(), list(hazards))
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tables");
    let output = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(output.join("hazards.rs"), generate_hazards(&read_table(Path::new(HAZARDS))?))?;
    Ok(fs::write(output.join("table.rs"), generate(&read_rows()?)?)?)
}
