//! A thin C interface over Rust crates. It holds no product logic; `include/shim/` declares each entry.

mod hash;
