#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {
struct ShimSha256;
ShimSha256* shim_sha256_new();
void shim_sha256_update(ShimSha256* hasher, const void* data, size_t size);
// Writes the 32-byte digest of everything given so far.
void shim_sha256_digest(const ShimSha256* hasher, uint8_t* digest);
void shim_sha256_free(ShimSha256* hasher);
}
