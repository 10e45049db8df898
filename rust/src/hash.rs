//! SHA-256 and Git's SHA-1, with the processor's instructions for them where they exist.

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::common::Text;

#[unsafe(no_mangle)]
pub extern "C" fn shim_sha256_new() -> Box<Sha256> {
    Box::new(Sha256::new())
}

/// # Safety
/// `data` points to `size` readable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shim_sha256_update(hasher: &mut Sha256, data: *const u8, size: usize) {
    if size > 0 {
        hasher.update(unsafe { std::slice::from_raw_parts(data, size) });
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn shim_sha256_digest(hasher: &Sha256, digest: &mut [u8; 32]) {
    *digest = hasher.clone().finalize().into();
}

#[unsafe(no_mangle)]
pub extern "C" fn shim_sha256_free(_hasher: Option<Box<Sha256>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn shim_git_blob_id(contents: Text, digest: &mut [u8; 20]) {
    let header = format!("blob {}\0", contents.bytes().len());
    *digest = Sha1::new_with_prefix(header).chain_update(contents.bytes()).finalize().into();
}
