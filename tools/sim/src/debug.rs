//! `sim debug`: connects the debugger to a terminal.

use std::io::{self, IsTerminal, Write};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use crossterm::terminal::{
    self, DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use view::debugger::{Debugger, Key};

use crate::console::{self, Failure, Status};
use crate::trace::RecordOptions;

#[derive(clap::Args)]
pub struct DebugCommand {
    /// Run this command first, such as 'break 12' or 'continue'; may be repeated
    #[arg(short = 'x', long = "command", value_name = "COMMAND")]
    commands: Vec<String>,
    #[command(flatten)]
    record: RecordOptions,
}

impl DebugCommand {
    pub fn execute(self) -> Result<Status, Failure> {
        if !io::stdout().is_terminal() {
            return Err("the debugger needs a terminal; `sim trace` writes to files and pipes"
                .to_string()
                .into());
        }
        let (status, mut runs) = self.record.record(None, true)?;
        let Some(run) = runs.pop() else { return Ok(status) };
        if let Some(mut debugger) = Debugger::new(&run) {
            for command in &self.commands {
                debugger.command(command).map_err(|error| format!("cannot run `{command}`: {error}"))?;
            }
            interact(&mut debugger).map_err(|error| format!("cannot use the terminal: {error}"))?;
        } else {
            console::tell(&view::Diagnostic::note("the wave has no step to show").render(None));
        }
        console::print(&run.summary()).map(|()| status)
    }
}

fn interact(debugger: &mut Debugger) -> io::Result<()> {
    terminal::enable_raw_mode()?;
    // A release build does not unwind, so only a hook can give the terminal back after a panic.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let _ = restore();
        report_panic(panic);
    }));
    let outcome = execute!(io::stdout(), EnterAlternateScreen, DisableLineWrap, cursor::Hide)
        .and_then(|()| serve(debugger));
    restore().and(outcome)
}

fn restore() -> io::Result<()> {
    let screen = execute!(io::stdout(), cursor::Show, EnableLineWrap, LeaveAlternateScreen);
    terminal::disable_raw_mode().and(screen)
}

fn serve(debugger: &mut Debugger) -> io::Result<()> {
    while !debugger.has_quit() {
        // Keys that have piled up are not worth a screen each.
        if !event::poll(std::time::Duration::ZERO)? {
            draw(debugger)?;
        }
        if let Event::Key(pressed) = event::read()?
            && let Some(key) = key(pressed)
        {
            debugger.press(key);
        }
    }
    Ok(())
}

fn draw(debugger: &Debugger) -> io::Result<()> {
    let (width, height) = terminal::size()?;
    let has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let mut frame = Vec::new();
    for (line, row) in debugger.screen(width.into(), height.into()).into_iter().zip(0..) {
        queue!(frame, cursor::MoveTo(0, row))?;
        write!(frame, "{}", if has_colour { line } else { line.without_colour() })?;
    }
    let mut stdout = io::stdout().lock();
    stdout.write_all(&frame).and_then(|()| stdout.flush())
}

fn key(event: KeyEvent) -> Option<Key> {
    Some(match event.code {
        _ if event.kind == KeyEventKind::Release => return None,
        KeyCode::Char('c' | 'd') if event.modifiers.contains(KeyModifiers::CONTROL) => Key::Interrupt,
        KeyCode::Char(letter) => Key::Char(letter),
        KeyCode::Left => Key::Left,
        KeyCode::Right => Key::Right,
        KeyCode::Up => Key::Up,
        KeyCode::Down => Key::Down,
        KeyCode::PageUp => Key::PageUp,
        KeyCode::PageDown => Key::PageDown,
        KeyCode::Home => Key::Home,
        KeyCode::End => Key::End,
        KeyCode::Tab => Key::Tab,
        KeyCode::Enter => Key::Enter,
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Esc => Key::Escape,
        _ => return None,
    })
}
