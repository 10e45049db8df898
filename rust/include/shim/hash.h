#pragma once

#include <cstddef>
#include <cstdint>

#include "shim/common.h"

extern "C" {
struct ShimSha256;
ShimSha256* shim_sha256_new();
void shim_sha256_update(ShimSha256* hasher, const void* data, size_t size);
// Writes the 32-byte digest of everything given so far.
void shim_sha256_digest(const ShimSha256* hasher, uint8_t* digest);
void shim_sha256_free(ShimSha256* hasher);

// Writes the 20-byte SHA-1 by which Git names a file with these contents.
void shim_git_blob_id(ShimText contents, uint8_t* digest);
}
