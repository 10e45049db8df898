//! The types of `shim/common.h`, and the guard that keeps panics from reaching C++.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Bytes that are borrowed for the length of a call.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text<'a> {
    data: *const u8,
    size: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { data: text.as_ptr(), size: text.len(), borrow: PhantomData }
    }

    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: it came from a str or a std::string_view, whose pointer is null only when it is empty.
        if self.size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.data, self.size) } }
    }

    pub fn str(self) -> Result<&'a str> {
        Ok(std::str::from_utf8(self.bytes())?)
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Sink {
    pub target: *mut c_void,
    pub append: extern "C" fn(target: *mut c_void, data: *const u8, size: usize),
}

impl Sink {
    pub fn write<T: Copy>(self, items: &[T]) {
        (self.append)(self.target, items.as_ptr().cast(), size_of_val(items));
    }
}

/// Runs `work`, turning a panic into an error. The panic prints nothing, since the caller reports it.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| panic::set_hook(Box::new(|_| {})));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        Err(message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a Rust crate panicked").into())
    })
}

/// Runs an entry's work. The reason for a failure or a panic goes to `error`.
pub fn guard<T>(error: Sink, work: impl FnOnce() -> Result<T>) -> Option<T> {
    catch(work).inspect_err(|reason| error.write(reason.to_string().as_bytes())).ok()
}
