//! The page in a real browser, and the debugger in a real terminal.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::{Folder, Outcome, root};

const MARKUP: &str = "s_nop 0 ; </script><img src=x onerror=alert(1)><!-- /* data */";

#[test]
fn a_page_is_one_file_and_holds_no_source_as_markup() {
    let folder = Folder::new();
    folder.write("markup.s", MARKUP);
    folder.sim("trace markup.s --html out.html").exits(0);
    let page = String::from_utf8(folder.read("out.html")).unwrap();
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(
        ["<img", "markup.s", "src=", "href=", "\nimport ", "url("].iter().all(|text| !page.contains(text))
    );
}

#[test]
#[ignore = "needs chromium, and the packages that tools/view/page/check.sh installs"]
fn the_page_works_in_chromium() {
    let folder = Folder::new();
    folder.write("<b>&amp;.s", MARKUP);
    folder.write("digits.ll", fs::read(root().join("programs/bugs/endcf-in-loop-header.ll")).unwrap());
    folder.write(
        "long.s",
        String::from_utf8(folder.read("loop.s"))
            .unwrap()
            .replace("v_mov_b32 v2, v0", "v_lshlrev_b32 v2, 8, v0"),
    );
    folder.write(
        "wrong.s",
        String::from_utf8(folder.read("saxpy.s")).unwrap().replace("s8, v1, v2", "s8, v2, v1"),
    );
    let pages = [
        ("loop", "trace loop.s --lanes 8", 0),
        ("hang", "trace hang.s", 1),
        ("shader", "trace texture.s --lanes 8 --exec 0x71", 0),
        ("ir", "trace digits.ll", 0),
        ("check", "check digits.ll --inject endcf-in-loop-header --no-verify", 1),
        (
            "beside",
            "trace wrong.s --beside saxpy.s --arg buf:f32x64=1 --arg buf:f32x64=iota --arg f32:2 --arg u32:64",
            0,
        ),
        ("diff", "diff saxpy.s wrong.s --arg buf:f32x64=1 --arg buf:f32x64=iota --arg f32:2 --arg u32:64", 1),
        ("markup", "trace <b>&amp;.s", 0),
        ("long", "trace long.s", 0),
    ];
    for (name, command, status) in pages {
        folder.sim(&format!("{command} --html {name}.html")).exits(status);
    }
    let mut node = Command::new("node");
    node.arg(root().join("tools/view/page/browser-test.mjs")).arg(folder.path(""));
    println!("{}", Outcome::from(node.output().expect("node is installed")).exits(0).stdout);
}

/// A tmux server of the test's own, which ends with it.
struct Terminal(Folder);

impl Terminal {
    fn tmux(&self, words: &[&str]) -> Outcome {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path("socket")).args(words);
        tmux.current_dir(self.0.path("")).output().expect("tmux is installed").into()
    }

    /// Types some keys, and waits until the screen has a text.
    #[track_caller]
    fn expect(&self, keys: &[&str], text: &str) -> String {
        self.tmux(&[&["send-keys"], keys].concat()).exits(0);
        let start = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]).stdout;
            if screen.contains(text) {
                return screen;
            }
            assert!(start.elapsed() < Duration::from_secs(20), "no `{text}` in\n{screen}");
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_debugger_works_in_tmux() {
    let terminal = Terminal(Folder::new());
    let sim = shlex::try_quote(env!("CARGO_BIN_EXE_sim")).unwrap();
    let script = format!(
        "{sim} debug hang.s --lanes 8 -x 'break 13'; echo status $?; stty -a | grep -o '.icanon'; read line"
    );
    terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", &script]).exits(0);
    terminal.expect(&[], "step 1 of 19");
    terminal.expect(&["f"], "the last lanes are switched off here");
    terminal.expect(&["c", "c"], "step 9 of 19");
    terminal.expect(&["Left"], "step 8 of 19");
    terminal.expect(&["o", "s2", "Enter"], "the last write of s2 before step 8");
    terminal.tmux(&["resize-window", "-x", "140", "-y", "40"]).exits(0);
    terminal.expect(&[], "last steps");
    terminal.expect(&["?"], "keys and commands");
    let screen = terminal.expect(&["Space", "q"], " icanon");
    assert!(
        screen.contains("status 1") && screen.contains("bug[hang]") && !screen.contains("last steps"),
        "{screen}"
    );
}
