//! The entries of `shim/terminal.h`.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use crate::common::{Result, Sink, Text, catch, guard};

#[repr(i32)]
pub enum Line {
    Text,
    Interrupted,
    End,
    Failed,
}

#[derive(Default)]
pub struct Editor {
    history: Vec<String>,
}

impl Editor {
    /// A rustyline editor takes over SIGINT while it lives, so each line gets a new one.
    fn read(&mut self, prompt: &str, out: Sink) -> Result<Line> {
        let (behavior, prompt) =
            if io::stdin().is_terminal() { (Behavior::PreferTerm, prompt) } else { (Behavior::Stdio, "") };
        let mut editor = DefaultEditor::with_config(Config::builder().behavior(behavior).build())?;
        for line in &self.history {
            editor.add_history_entry(line)?;
        }
        let line = match editor.readline(prompt) {
            Err(ReadlineError::Interrupted) => return Ok(Line::Interrupted),
            Err(ReadlineError::Eof) => return Ok(Line::End),
            line => line?,
        };
        out.write(line.as_bytes());
        if !line.trim().is_empty() {
            self.history.push(line);
        }
        Ok(Line::Text)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn shim_editor_new(error: Sink) -> Option<Box<Editor>> {
    guard(error, || Ok(Box::default()))
}

#[unsafe(no_mangle)]
pub extern "C" fn shim_editor_read(editor: &mut Editor, prompt: Text, out: Sink) -> Line {
    guard(out, || editor.read(prompt.str()?, out)).unwrap_or(Line::Failed)
}

#[unsafe(no_mangle)]
pub extern "C" fn shim_editor_free(_editor: Option<Box<Editor>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn shim_bar_new(activity: Text, total: u64, in_bytes: bool) -> Option<Box<ProgressBar>> {
    let layout = match (total, in_bytes) {
        (0, _) => "{spinner} {wide_msg} {elapsed}",
        (_, true) => "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes} {decimal_bytes_per_sec} {eta}",
        (_, false) => "{msg} {wide_bar} {pos}/{len} {elapsed}",
    };
    catch(|| {
        let bar = ProgressBar::new(total)
            .with_style(ProgressStyle::with_template(layout)?)
            .with_message(String::from_utf8_lossy(activity.bytes()).into_owned())
            .with_finish(ProgressFinish::AndClear);
        Ok(Box::new(bar))
    })
    .ok()
}

#[unsafe(no_mangle)]
pub extern "C" fn shim_bar_set(bar: Option<&ProgressBar>, done: u64) {
    let _ = catch(|| Ok(bar.map(|bar| bar.set_position(done))));
}

#[unsafe(no_mangle)]
pub extern "C" fn shim_bar_free(bar: Option<Box<ProgressBar>>) {
    let _ = catch(|| Ok(bar.map(|bar| bar.finish_and_clear())));
}
