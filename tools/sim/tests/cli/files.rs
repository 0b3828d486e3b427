//! Programs, buffers and dumps on disk.

use std::fs::File;

use crate::{Folder, HANG, Outcome, floats};

/// A `.npy` file laid out as NumPy does it.
fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

#[test]
fn dumps_keep_element_type_and_shape() {
    let folder = Folder::new();
    folder.write("y.npy", npy("'<f4'", "False", "(2, 3)", &floats([1.0; 6])));
    folder.write("x.bin", floats([0.0, 1.0, 2.0, 3.0, 4.0, 5.0]));
    let args = "--arg buf:@y.npy --arg buf:@x.bin --arg f32:-2 --arg u32:6";
    folder.sim(&format!("run saxpy.s {args} --dump 0=out.npy --dump 0=out.bin --dump 1=x.npy")).exits(0);
    let sums = floats([1.0, -1.0, -3.0, -5.0, -7.0, -9.0]);
    assert_eq!(folder.read("out.bin"), sums);
    assert_eq!(folder.read("out.npy"), npy("'<f4'", "False", "(2, 3)", &sums));
    // A raw file has no type of its own, so the metadata's is used.
    assert_eq!(folder.read("x.npy"), npy("'<f4'", "False", "(6,)", &folder.read("x.bin")));
}

#[test]
fn arrays_that_a_kernel_would_misread_are_refused() {
    let folder = Folder::new();
    for (file, cause) in [
        (npy("'>f4'", "False", "(1,)", &[0; 4]), "big-endian"),
        (npy("'|u1'", "True", "(2, 2)", &[0; 4]), "Fortran order"),
        (npy("[('a', '<f4')]", "False", "(1,)", &[0; 4]), "records"),
        (npy("'|O'", "False", "(1,)", &[0; 4]), "is not a number"),
        (npy("'<f4'", "False", "(99999999999,)", &[0; 4]), "needs 399999999996 bytes of data, and it has 4"),
        (b"1,2,3".to_vec(), "does not start as a .npy file"),
    ] {
        folder.write("a.npy", file);
        folder.sim("run saxpy.s --arg buf:@a.npy").refuses(cause);
    }
}

#[test]
fn impossible_dumps_are_refused_before_the_run() {
    let folder = Folder::new();
    let program = folder.read("saxpy.s");
    for (options, cause) in [
        ("--dump 4=out", "the function has 4 arguments"),
        ("--dump 2=out", "not a buffer"),
        ("--arg u64:0 --dump 0=out", "not a buffer"),
        ("--dump 0=absent/out", "there is no directory absent"),
        ("--dump 0=.", "is a directory"),
        ("--dump 0=./saxpy.s", "would overwrite the program"),
        ("--dump 0=out --dump 1=./out", "another dump goes there"),
        ("--dump 0=out --all", "needs a single run"),
    ] {
        folder.sim(&format!("run saxpy.s {options}")).refuses(cause);
    }
    assert_eq!(folder.read("saxpy.s"), program);
    assert!(!folder.path("out").exists());
}

#[test]
fn a_directory_stands_for_its_programs() {
    let folder = Folder::new();
    folder.write("tests/b.s", HANG);
    folder.write("tests/a.s", "s_endpgm");
    folder.write("tests/broken.s", "s_nothing");
    folder.write("tests/c.S", "s_endpgm");
    folder.write("tests/notes.txt", "words");
    let lines = folder.sim("run tests --json").exits(1).says("notes.txt").says("broken.s:1").json();
    let files: Vec<_> = lines.iter().map(|line| line["file"].as_str().unwrap().replace('\\', "/")).collect();
    assert_eq!(files, ["tests/a.s", "tests/b.s", "tests/c.S"]);
}

#[test]
fn a_file_runs_alike_however_it_was_saved_or_passed() {
    let folder = Folder::new();
    let clean = folder.sim("run branch.s").exits(0).stdout;
    let text = String::from_utf8(folder.read("branch.s")).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"; caf\xe9\n", text.as_bytes()].concat();
    for bytes in [windows.into_bytes(), utf16, latin1, text.replace('\n', "\r").into_bytes()] {
        folder.write("saved.s", bytes);
        assert_eq!(folder.sim("run saved.s").exits(0).stdout, clean);
    }
    let piped = folder.command("run -").stdin(File::open(folder.path("branch.s")).unwrap()).output();
    assert_eq!(Outcome::from(piped.unwrap()).exits(0).stdout, clean);
}

#[test]
fn files_past_a_limit_are_refused_unread() {
    let folder = Folder::new();
    File::create(folder.path("huge")).unwrap().set_len(1 << 32).unwrap();
    folder.sim("run huge").refuses("limit of 268,435,456 bytes");
    folder.sim("run saxpy.s --arg buf:@huge").refuses("limit of 4,293,918,720 bytes");
}
