//! Code objects: `sim asm`, `sim disasm`, and running them.

use std::path::Path;
use std::process::Command;

use crate::Folder;

impl Folder {
    fn tool(&self, line: &str) {
        let mut words = line.split_whitespace();
        let output = Command::new(words.next().unwrap()).args(words).current_dir(self.path("")).output();
        let output = output.unwrap_or_else(|error| panic!("{line}: {error}"));
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn an_object_runs_as_its_source_does() {
    let folder = Folder::new();
    for (name, status) in [("saxpy", 0), ("loop", 0), ("hang", 1)] {
        folder.sim(&format!("asm {name}.s -o {name}.o")).exits(0);
        let [source, object] = ["s", "o"]
            .map(|ending| folder.sim(&format!("run {name}.{ending} --json")).exits(status).json().remove(0));
        assert!(source["verdict"].is_string() && source["instructions"].is_number(), "{source}");
        for key in ["verdict", "instructions"] {
            assert_eq!(object[key], source[key]);
        }
    }
    folder.sim("run hang.o").says("hang.o (disassembled):").says("s_cbranch");
    folder.sim("diff saxpy.s saxpy.o").exits(0);
    folder.sim("diff saxpy.o saxpy.s").exits(0);
    folder.sim("disasm saxpy.o").exits(0).says(".amdhsa_kernel saxpy");
}

#[test]
fn bad_objects_are_refused_with_the_cause() {
    let folder = Folder::new();
    folder.sim("asm saxpy.s -o k.o").exits(0);
    let mut object = folder.read("k.o");
    folder.write("short.o", &object[..object.len() / 2]);
    folder.sim("run short.o").refuses("damaged or cut short");
    folder.sim("disasm loop.s").refuses("neither an ELF file nor an offload bundle");
    for command in ["compile", "check", "reduce", "bisect"] {
        folder.sim(&format!("{command} k.o")).refuses("is a code object, not LLVM IR");
    }
    folder.sim("asm loop.s -o loop.s").refuses("would be overwritten");
    object[48] = 0x41;
    folder.write("rdna.o", &object);
    folder.sim("disasm rdna.o").exits(3).says("only gfx6 to gfx9");
    assert_eq!(folder.sim("run rdna.o --json").exits(3).json()[0]["findings"][0]["kind"], "unsupported");
    object[18] = 62;
    folder.write("host.o", &object);
    folder.sim("run host.o").refuses("not for an AMD GPU");
}

#[test]
fn every_command_that_takes_assembly_takes_an_object() {
    let folder = Folder::new();
    folder.write("answer.s", folder.sim("learn 3 --solution").stdout);
    folder.sim("asm answer.s -o answer.o").exits(0);
    folder.sim("asm saxpy.s -o k.o").exits(0);
    for line in [
        "learn 3 --check answer.o",
        "asm k.o -o again.o",
        "run k.o --timing",
        "trace k.o",
        "trace saxpy.s --beside k.o --html both.html",
    ] {
        folder.sim(line).exits(0);
    }
}

#[test]
fn a_finding_in_assembly_names_its_source_line() {
    let folder = Folder::new();
    let code = |between: &str| {
        format!("f:\n.loc 1 7 3 ; k.hip:7:3\nds_read_b32 v1, v0\n{between}\nv_mov_b32 v2, v1")
    };
    folder.write("k.s", code(""));
    folder.sim("run k.s").exits(1).says("source: k.hip:7:3");
    for between in [".loc 1 0 3 ; k.hip:0:3", ".size g, 4"] {
        folder.write("k.s", code(between));
        assert!(!folder.sim("run k.s").exits(1).stdout.contains("source:"));
    }
}

#[test]
fn completions_name_the_options() {
    Folder::new().sim("completions bash").exits(0).says("--group-size");
}

#[test]
#[ignore = "needs clang-22 and ld.lld-22"]
fn the_hip_example_runs_in_every_kind_of_file() {
    let folder = Folder::new();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../programs/examples/reduce.hip");
    folder.write("reduce.hip", std::fs::read(example).unwrap());
    let clang = "clang-22 -O2 -nogpulib -nogpuinc reduce.hip --offload-arch=gfx900";
    let device = format!("{clang} --cuda-device-only");
    folder.tool(&format!("{device} --offload-arch=gfx942 -c -o bundle.co"));
    folder.tool(&format!("{device} -g --offload-compress -c -o compressed.co"));
    folder.tool(&format!("{device} -O0 -mcode-object-version=4 --no-gpu-bundle-output -c -o v4.hsaco"));
    folder.tool(&format!("{device} -g -gz=zlib -c -o zlib.co"));
    folder.tool(&format!("{device} -g -gz=zstd -c -o zstd.co"));
    folder.tool(&format!("{device} -S -o k.s"));
    folder.tool(&format!("{device} -S -g -mcode-object-version=5 -o debug.s"));
    folder.tool("clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx900 -c debug.s -o debug.o");
    folder.sim("asm k.s -o ours.o").exits(0);
    folder.tool("ld.lld-22 -shared --strip-all ours.o -o ours.co");
    folder.write("launch.h", "extern \"C\" int hipLaunchKernel(const void *, struct dim3, dim3, void **, unsigned long, void *);\nstruct dim3 { unsigned x, y, z; };\n");
    folder.tool(&format!("{clang} -include launch.h -c -o host.o"));

    let expected: u32 = (0..512).map(|index| index * (index % 4 + 1)).sum();
    for file in [
        "bundle.co",
        "bundle.co --mcpu gfx942",
        "compressed.co",
        "v4.hsaco",
        "debug.o",
        "ours.o",
        "ours.co",
        "host.o",
    ] {
        folder
            .sim(&format!(
                "run {file} --groups 2 --group-size 256 --arg buf:i32x1 --arg buf:i32x512=iota --dump 0=total"
            ))
            .exits(0);
        assert_eq!(folder.read("total"), expected.to_le_bytes(), "{file}");
    }
    for file in ["compressed.co", "debug.o", "zlib.co", "zstd.co", "debug.s"] {
        let line = format!("run {file} --group-size 256 --arg buf:i32x1 --arg buf:i32x100");
        folder.sim(&line).exits(1).says("memory-fault").says(" reduce.hip:28:");
    }
}
